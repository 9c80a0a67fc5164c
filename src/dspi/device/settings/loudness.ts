// Which changes may make the sound louder, and which settings hold it back. Both go by a parameter's role.

import { clampedBand, response, sweep, USUAL_SAMPLE_RATE } from "../../protocol/filters/response.ts";
import { isPass } from "../../protocol/settings/limits.ts";
import type { Role } from "../../protocol/settings/parameters.ts";
import { type LiveState, numberIn, type SettingValue, valuesOf } from "./live-state.ts";

const INAUDIBLE_RISE_DB = 0.1;
const SWEEP = sweep(60);

export const isOn = (entry: SettingValue) => numberIn(entry) !== 0;
export const bandIn = (entry: SettingValue) => clampedBand(valuesOf(entry), USUAL_SAMPLE_RATE);

/** A sweep, and each band's own frequency, where a narrow one could slip between its points. */
export const frequenciesFor = (bands: SettingValue[]) => [
  ...SWEEP,
  ...bands.map((band) => bandIn(band).freq || 1000),
];

function responseRises(from: SettingValue[], to: SettingValue[]): boolean {
  const frequencies = frequenciesFor([...from, ...to]);
  const before = response(from.map(bandIn), frequencies);
  return response(to.map(bandIn), frequencies).some(
    (gain, at) => gain - (before[at] as number) > INAUDIBLE_RISE_DB,
  );
}

/** Inverting a route can turn a difference of two inputs into their sum. */
function routeRises(from: SettingValue, to: SettingValue): boolean {
  const [old, next] = [valuesOf(from), valuesOf(to)];
  if (!next.enabled) return false;
  return !old.enabled || Number(next.gain) > Number(old.gain) || next.invert !== old.invert;
}

const always = () => true;
const never = () => false;

const MAY_BE_LOUDER: Record<Role, (from: SettingValue, to: SettingValue) => boolean> = {
  level: (from, to) => numberIn(to) > numberIn(from),
  mute: (from, to) => isOn(from) && !isOn(to),
  output: (from, to) => !isOn(from) && isOn(to),
  route: routeRises,
  filter: (from, to) => responseRises([from], [to]),
  effect: always,
  bypass: always,
  "effect-setting": always,
  "limiter-group": always,
  source: always,
  wiring: always,
  delay: never,
  name: never,
  "device-wide": never,
};

/** Whether changing one setting can raise the sound at any frequency. */
export const mayBeLouder = (from: SettingValue, to: SettingValue) =>
  MAY_BE_LOUDER[to.parameter.role](from, to);

/** The same for changes made together. The bands of a channel are judged by their combined response. */
export function mayBeLouderTogether(live: LiveState, changes: SettingValue[]): boolean {
  const bands = changes.filter(({ parameter }) => parameter.role === "filter");
  return changes.some((change) => {
    if (!bands.includes(change)) return mayBeLouder(live.get(change), change);
    const ofChannel = bands.filter(({ address }) => address >> 8 === change.address >> 8);
    return responseRises(
      ofChannel.map((band) => live.get(band)),
      ofChannel,
    );
  });
}

/** Whether a speaker may depend on this value: a cut, a mute, a low-pass or a high-pass. */
export function isProtective(entry: SettingValue): boolean {
  const { role } = entry.parameter;
  const { value, enabled, gain, type, bypass } = valuesOf(entry);
  if (role === "level") return Number(value) < 0;
  if (role === "mute") return value === true;
  if (role === "route") return enabled === true && Number(gain) < 0;
  return role === "filter" && isPass(Number(type)) && !bypass;
}
