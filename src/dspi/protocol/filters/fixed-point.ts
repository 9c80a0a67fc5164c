// The RP2040 computes in fixed point. Past these limits it plays loud noise, and reads back as if all were well.
import type { Chip } from "../chips.ts";
import { FASTEST_SAMPLE_RATE, SLOWEST_SAMPLE_RATE } from "../settings/limits.ts";
import { FILTER_TYPES } from "./filter-types.ts";
import { type Band, clampedBand, USUAL_SAMPLE_RATE } from "./response.ts";

export const isFixedPoint = ({ name }: Chip) => name === "RP2040";

/** Samples wrap round at four times full scale, before the volume is applied. */
export const HEADROOM_DB = 12;
/** The preamp stops at a factor of 8, whatever it reads. */
export const HIGHEST_PREAMP_DB = 18;
/** Coefficients saturate at 8. The margin covers the firmware's rounding. */
const LARGEST_COEFFICIENT = 7.99;

/** The coefficients of 1, s and s², where s is 1 at the band's frequency. */
type Polynomial = number[];

/** The analogue filter of a band that can boost. No other type has a coefficient above 2. */
function analogueFilter({ type, q, gain, qp }: Band, warped: (hz: number) => number) {
  const a = 10 ** (gain / 40);
  const slope = Math.sqrt(a) / q;
  const target = warped(gain);
  const filters: Record<string, [zeros: Polynomial, poles: Polynomial]> = {
    peak: [
      [1, a / q, 1],
      [1, 1 / (a * q), 1],
    ],
    "low-shelf": [
      [a * a, a * slope, a],
      [1, slope, a],
    ],
    "high-shelf": [
      [a, a * slope, a * a],
      [a, slope, 1],
    ],
    "low-shelf1": [
      [a, 1],
      [1 / a, 1],
    ],
    "high-shelf1": [
      [1, a],
      [1, 1 / a],
    ],
    linkwitz: [
      [1, 1 / q, 1],
      [target * target, target / (qp || 0.707), 1],
    ],
  };
  return filters[FILTER_TYPES[type] ?? ""];
}

/** The bilinear transform. `k` is the tangent of half the band's angular frequency. */
function digital([c0 = 0, c1 = 0, c2]: Polynomial, k: number): number[] {
  if (c2 === undefined) return [c0 * k + c1, c0 * k - c1];
  return [c0 * k * k + c1 * k + c2, 2 * (c0 * k * k - c2), c0 * k * k - c1 * k + c2];
}

/** The size of the largest numerator coefficient of the band's biquad. Those of the denominator stay below 2. */
export function largestCoefficient(band: Band, sampleRate: number): number {
  const held = clampedBand(band, sampleRate);
  const tangent = (hz: number) => Math.tan((Math.PI * hz) / sampleRate);
  const k = tangent(held.freq);
  const filter = band.bypass ? undefined : analogueFilter(held, (hz) => tangent(hz) / k);
  if (!filter) return 1;
  const [a0 = 1] = digital(filter[1], k);
  return Math.max(...digital(filter[0], k).map(Math.abs)) / a0;
}

/** The source decides the sample rate and may change it at any time, so a band must be safe at each. */
export const saturates = (band: Band) =>
  [SLOWEST_SAMPLE_RATE, USUAL_SAMPLE_RATE, FASTEST_SAMPLE_RATE].some(
    (sampleRate) => largestCoefficient(band, sampleRate) > LARGEST_COEFFICIENT,
  );

/** The band with as much of its gain as does not saturate, in steps of 0.1 dB. */
export function withPlayableGain<Some extends Band>(band: Some): Some {
  let { gain } = band;
  while (gain > 0 && saturates({ ...band, gain })) gain = (Math.ceil(gain * 10 - 1e-6) - 1) / 10;
  return { ...band, gain };
}
