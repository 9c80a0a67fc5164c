// What each channel does to the sound: its bands and crossovers, with its level.

import { clamp } from "../../core/clamp.ts";
import type { SettingReading } from "../device/settings/read.ts";
import type { Bank, GainPoint } from "../presets/preset.ts";
import { type Band, clampedBand, response, sweep, USUAL_SAMPLE_RATE } from "../protocol/filters/response.ts";
import { levelOf } from "../settings/channels.ts";
import { gainAt } from "./graphic-curve.ts";

export interface Curve {
  /** Its file, where curves of several are drawn together. */
  label?: string | undefined;
  channels: string[];
  /** The preamp of an input, or the gain of an output. */
  level: number;
  bands: Band[];
  /** A `GraphicEQ:` curve of a file, which adds to the bands. */
  points?: GainPoint[] | undefined;
}

export const [LOW_HZ, HIGH_HZ] = [20, 20_000];

/** The bands among `readings`, as the device plays them. */
export const banksIn = (readings: SettingReading[], sampleRate = USUAL_SAMPLE_RATE) =>
  readings.flatMap(({ setting, values }) => {
    const channel = /^(.*)\.(band|crossover)\.\d+$/.exec(setting)?.[1];
    return channel ? { channel, bands: [clampedBand(values, sampleRate)] } : [];
  });

/** Why a channel is not heard, if it is an output that `settings` show to be silent. */
export function whySilent(channel: string, settings: SettingReading[]): string | undefined {
  const value = (name: string) =>
    settings.findLast(({ setting }) => setting === `${channel}.${name}`)?.values.value;
  const routes = settings.filter(({ setting }) => setting.replace(/^route\.\d+/, "output") === channel);
  if (value("enabled") === false) return "is off";
  if (routes.length > 0 && !routes.some(({ values }) => values.enabled)) return "has no input routed to it";
  return value("mute") === true ? "is muted" : undefined;
}

/** One curve for each set of channels that sound alike. */
export function curvesOf(
  {
    banks,
    settings,
  }: { banks: { channel: string; bands: Band[]; curve?: Bank["curve"] }[]; settings: SettingReading[] },
  shown: (channel: string, isFlat: boolean) => boolean,
): Curve[] {
  const value = (name: string) => settings.findLast(({ setting }) => setting === name)?.values.value;
  const curves = new Map<string, Curve>();
  for (const channel of new Set(banks.map((bank) => bank.channel))) {
    const isBypassed = value("eq-bypass") && channel.startsWith("input");
    const bands = banks
      .flatMap((bank) => (bank.channel === channel && !isBypassed ? bank.bands : []))
      .filter(({ type, bypass }) => type !== 0 && !bypass)
      .map(({ type, bypass, qp, freq, q, gain }) => ({ type, bypass, qp, freq, q, gain }));
    const level = Number(value(levelOf(channel)) ?? 0);
    const points = banks.find((bank) => bank.channel === channel && bank.curve)?.curve?.points;
    if (!shown(channel, bands.length === 0 && level === 0 && !points)) continue;
    const key = JSON.stringify([level, bands, points]);
    curves.set(key, { channels: [...(curves.get(key)?.channels ?? []), channel], level, bands, points });
  }
  return [...curves.values()];
}

export const gainsOf = ({ level, bands, points = [] }: Curve, frequencies: number[], sampleRate: number) =>
  response(bands, frequencies, sampleRate).map(
    (gain, at) => gain + level + gainAt(points, frequencies[at] as number),
  );

/** Each band's own frequency is tried beside the `points` of a sweep. */
export function peakOf(curve: Curve, sampleRate: number, points = 1000): { db: number; hz: number } {
  const frequencies = [...sweep(points), ...curve.bands.map(({ freq }) => clamp(freq, LOW_HZ, HIGH_HZ))];
  const gains = gainsOf(curve, frequencies, sampleRate);
  const peak = Math.max(...gains);
  return { db: Math.round(peak * 10) / 10 + 0, hz: Math.round(frequencies[gains.indexOf(peak)] as number) };
}
