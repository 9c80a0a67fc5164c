// How loud a set of settings plays music, to compare two EQs fairly: the louder always sounds better.

import type { SettingReading } from "../device/settings/read.ts";
import { FILTER_TYPES } from "../protocol/filters/filter-types.ts";
import { type Band, FLAT_BAND, response, sweep } from "../protocol/filters/response.ts";
import { STEREO_INPUTS } from "../settings/channels.ts";
import { banksIn, curvesOf, gainsOf, whySilent } from "./curves.ts";

/** The ear's weighting as loudness meters have it (K-weighting, ITU-R BS.1770). */
const K_WEIGHTING: Band[] = [
  { ...FLAT_BAND, type: FILTER_TYPES.indexOf("high-shelf"), freq: 1500, gain: 4 },
  { ...FLAT_BAND, type: FILTER_TYPES.indexOf("high-pass"), freq: 38, q: 0.5 },
];

/** Evenly spaced in octaves, so that a plain sum over them is the power of pink noise. */
const FREQUENCIES = sweep(240);

/**
 * The weighted level, in dB, of all outputs together when the stereo inputs carry pink noise. Only the difference
 * between two of these means anything. `settings` must cover the inputs, routes and outputs.
 */
export function loudnessOf(settings: SettingReading[], sampleRate: number): number {
  const weights = response(K_WEIGHTING, FREQUENCIES, sampleRate);
  const gains = new Map(
    curvesOf({ banks: banksIn(settings, sampleRate), settings }, () => true).flatMap((curve) =>
      curve.channels.map((channel) => [channel, gainsOf(curve, FREQUENCIES, sampleRate)] as const),
    ),
  );
  const powers = settings.flatMap(({ setting, values }) => {
    const [, from, to] = /^route\.(\d+)\.(\d+)$/.exec(setting) ?? [];
    const [input, output] = [`input.${from}`, `output.${to}`];
    if (!STEREO_INPUTS.includes(input) || !values.enabled || whySilent(output, settings)) return [];
    return weights.map((weight, at) => {
      const db =
        weight + Number(values.gain) + (gains.get(input)?.[at] ?? 0) + (gains.get(output)?.[at] ?? 0);
      return 10 ** (db / 10);
    });
  });
  return 10 * Math.log10(powers.reduce((sum, power) => sum + power, 0));
}
