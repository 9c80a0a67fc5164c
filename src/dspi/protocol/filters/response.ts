// How much a band boosts or cuts at each frequency. Every filter is an analogue one, warped to the sample rate.
import { clamp } from "../../../core/clamp.ts";
import type { Values } from "../settings/fields.ts";
import {
  FILTER_TYPES,
  FIRST_CROSSOVER_TYPE,
  MAX_Q,
  MIN_FREQUENCY,
  MIN_Q,
  maxFrequency,
} from "./filter-types.ts";

/** For the Linkwitz transform, `gain` is the target frequency in Hz and `qp` the target Q. */
export type Band = { type: number; bypass: boolean; qp: number; freq: number; q: number; gain: number };

export const FLAT_BAND: Band = { type: 0, bypass: false, qp: 0, freq: 1000, q: 0.707, gain: 0 };
export const USUAL_SAMPLE_RATE = 48_000;
const SILENCE_DB = -200;

/** The band as the firmware will play it. */
export function clampedBand(values: Values, sampleRate: number): Band {
  const band = values as Band;
  const freq = clamp(band.freq, MIN_FREQUENCY, maxFrequency(band.type, sampleRate));
  return { ...band, freq, q: clamp(band.q, MIN_Q, MAX_Q) };
}

/** Frequencies from `low` to `high`, evenly spaced in pitch. */
export const sweep = (count: number, low = 20, high = 20_000) =>
  Array.from({ length: count }, (_, index) => low * (high / low) ** (index / (count - 1)));

/** The power gain at `w` times the band's frequency. */
type Power = (w: number) => number;

const poles = (w: number, q: number) => (1 - w * w) ** 2 + (w / q) ** 2;

/** The power gain of a Bessel low-pass whose corner is at -3 dB. */
function bessel(order: number): Power {
  const corner = { 2: 1.361654, 4: 2.113918, 6: 2.703395, 8: 3.179617 }[order] ?? 1;
  return (w) => {
    let [real, imaginary, term] = [0, 0, 1];
    for (let k = 0; k <= order; k++) {
      if (k % 2 === 0) real += k % 4 === 0 ? term : -term;
      else imaginary += k % 4 === 1 ? term : -term;
      term *= (2 * (order - k) * w * corner) / ((2 * order - k) * (k + 1));
    }
    return 1 / (real ** 2 + imaginary ** 2);
  };
}

function crossover(name: string): Power {
  const [, family, digits, side] = /^(\D+)(\d)-(.p)$/.exec(name) ?? [];
  const order = Number(digits);
  const butterworth: Power = (w) => 1 / (1 + w ** (2 * order));
  const linkwitzRiley: Power = (w) => 1 / (1 + w ** order) ** 2;
  const lowPass = family === "bessel" ? bessel(order) : family === "lr" ? linkwitzRiley : butterworth;
  return side === "lp" ? lowPass : (w) => lowPass(1 / w);
}

function powerOf({ type, q, gain, qp }: Band, warped: (frequency: number) => number): Power {
  const name = FILTER_TYPES[type] ?? "";
  if (name && type >= FIRST_CROSSOVER_TYPE) return crossover(name);
  const a = 10 ** (gain / 40);
  const root = Math.sqrt(a);
  switch (name) {
    case "peak":
      return (w) => poles(w, q / a) / poles(w, q * a);
    case "low-shelf":
      return (w) => (a ** 4 * poles(w / root, q)) / poles(w * root, q);
    case "high-shelf":
      return (w) => poles(w * root, q) / poles(w / root, q);
    case "low-pass":
      return (w) => 1 / poles(w, q);
    case "high-pass":
      return (w) => w ** 4 / poles(w, q);
    case "notch":
      return (w) => (1 - w * w) ** 2 / poles(w, q);
    case "low-shelf1":
      return (w) => (w * w + a * a) / (w * w + 1 / (a * a));
    case "high-shelf1":
      return (w) => (1 + (w * a) ** 2) / (1 + (w / a) ** 2);
    case "low-pass1":
      return (w) => 1 / (1 + w * w);
    case "high-pass1":
      return (w) => (w * w) / (1 + w * w);
    case "linkwitz": {
      const target = warped(gain);
      return (w) => (gain > 0 ? poles(w, q) / (target ** 4 * poles(w / target, qp || 0.707)) : 1);
    }
    default:
      return () => 1;
  }
}

/** The band's gain in dB at each frequency. */
export function bandResponse(band: Band, frequencies: number[], sampleRate = USUAL_SAMPLE_RATE): number[] {
  if (band.bypass || band.type === 0) return frequencies.map(() => 0);
  const tangent = (frequency: number) => Math.tan(Math.PI * Math.min(frequency / sampleRate, 0.4999));
  const centre = tangent(band.freq);
  const warped = (frequency: number) => tangent(frequency) / centre;
  const power = powerOf(band, warped);
  return frequencies.map((frequency) => Math.max(SILENCE_DB, 10 * Math.log10(power(warped(frequency)))) || 0);
}

/** The gain in dB of bands in series. */
export function response(bands: Band[], frequencies: number[], sampleRate = USUAL_SAMPLE_RATE): number[] {
  const curves = bands.map((band) => bandResponse(band, frequencies, sampleRate));
  return frequencies.map((_, at) => curves.reduce((sum, curve) => sum + (curve[at] as number), 0));
}
