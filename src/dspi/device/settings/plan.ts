// The order of writes that takes the device from one state to another without being loud on the way.
import { range } from "../../protocol/chips.ts";
import { bandResponse, response } from "../../protocol/filters/response.ts";
import type { Values } from "../../protocol/settings/fields.ts";
import { isPass } from "../../protocol/settings/limits.ts";
import { PARAMETERS, type Role } from "../../protocol/settings/parameters.ts";
import {
  bandsOfChannel,
  isCrossover,
  levelOfChannel,
  type Setting,
  settingName,
} from "../../protocol/settings/settings.ts";
import {
  afterChanges,
  includesSetting,
  isSame,
  type LiveState,
  matching,
  numberIn,
  type SettingValue,
  valuesOf,
  withValues,
} from "./live-state.ts";
import { bandIn, frequenciesFor, isOn } from "./loudness.ts";
import { wiringStages } from "./wiring-order.ts";

export interface WritePlan {
  /** What differs, as it will be in the end. */
  changes: SettingValue[];
  /** Each stage is written in order, and read back before the next begins. */
  stages: SettingValue[][];
  /** Every setting that is wanted, written on the way or relied on, as it will be in the end. */
  result: SettingValue[];
}

export interface Difference {
  setting: string;
  from: Values;
  to: Values;
}

const { band, route, outputMute, outputDelay, channelDelay } = PARAMETERS;
export const MUTE: Setting = { parameter: PARAMETERS.mute, address: 0 };
export const VOLUME: Setting = { parameter: PARAMETERS.volume, address: 0 };
export const MASTER_VOLUME: Setting = { parameter: PARAMETERS.masterVolume, address: 0 };
/** A half-written bank of bands may peak this far above both the old and the new one. */
const TOLERATED_OVERSHOOT_DB = 1;

const channelOf = ({ address }: Setting) => address >> 8;

/** The outputs whose crossover, routing or wiring this changes. A low-pass or high-pass band counts as a crossover. */
function outputsAtRisk(live: LiveState, change: SettingValue): number[] {
  if (change.parameter.role === "wiring") return range(live.chip.outputs);
  if (change.parameter === route) return [change.address & 0xff];
  const output = channelOf(change) - live.chip.inputs;
  if (change.parameter !== band || output < 0) return [];
  return isCrossover(change) || [change, live.get(change)].some((entry) => isPass(bandIn(entry).type))
    ? [output]
    : [];
}

/** Orders one channel's bands, cuts first. `peaks` is the bank's highest gain before and after each write. */
function orderBands(live: LiveState, changes: SettingValue[], channel: number) {
  const bank = bandsOfChannel(channel).flatMap((setting) => live.find(setting) ?? []);
  const frequencies = frequenciesFor([...bank, ...changes]);
  const steps = changes
    .map((change) => {
      const old = bandResponse(bandIn(live.get(change)), frequencies);
      const shift = bandResponse(bandIn(change), frequencies).map((gain, at) => gain - (old[at] as number));
      return { change, shift, rise: Math.max(0.01, ...shift) };
    })
    .sort((one, other) => one.rise - other.rise);
  let curve = response(bank.map(bandIn), frequencies);
  const peaks = [Math.max(...curve)];
  for (const { shift } of steps) {
    curve = curve.map((gain, at) => gain + (shift[at] as number));
    peaks.push(Math.max(...curve));
  }
  return { ordered: steps.map(({ change }) => change), peaks };
}

/** Where no order of writes is quiet enough, the channel's level to hold meanwhile. */
async function temporaryCutFor(
  live: LiveState,
  channel: number,
  peaks: number[],
  changes: SettingValue[],
): Promise<SettingValue[]> {
  const level = levelOfChannel(channel, live.chip);
  const change = matching(changes, level)[0];
  const shift = change ? numberIn(change) - numberIn(live.get(level)) : 0;
  const ceiling = Math.max(peaks[0] as number, (peaks.at(-1) as number) + shift);
  const room = ceiling - Math.max(...peaks);
  if (Math.min(0, shift) - room <= TOLERATED_OVERSHOOT_DB) return [];
  return (await live.read([level])).map((now) =>
    withValues(now, { value: numberIn(now) + Math.floor(room) }),
  );
}

/** Writing an output's delay also sets its channel's, so a channel delay that is to differ must follow it. */
function channelDelaysToWrite(
  live: LiveState,
  wanted: SettingValue[],
  changes: SettingValue[],
): SettingValue[] {
  const isAbove = (entry: SettingValue, { parameter, address }: SettingValue) =>
    parameter === outputDelay && address + live.chip.inputs === entry.address;
  return wanted.filter(
    (entry) =>
      entry.parameter === channelDelay &&
      !isSame(entry, changes.find((change) => isAbove(entry, change)) ?? live.get(entry)),
  );
}

/** An effect goes off before its parameters change, and on after. */
function effectOrder(change: SettingValue): number {
  const { role } = change.parameter;
  if (role === "bypass") return isOn(change) ? -1 : 1;
  return role === "effect" ? (isOn(change) ? 1 : -1) : 0;
}

export async function planFor(live: LiveState, wanted: SettingValue[]): Promise<WritePlan> {
  await live.read(wanted);
  const changes = live.changesAmong(wanted);
  const of = (...roles: Role[]) => changes.filter(({ parameter }) => roles.includes(parameter.role));
  const final = (setting: Setting) => afterChanges(changes, live.get(setting));

  // Some firmware resets the volume when the source changes. It is put right while the device is muted.
  const changesSource = of("source").length > 0;
  const volume = await live.read(changesSource ? [VOLUME] : []);
  const atRisk = [...new Set(changes.flatMap((change) => outputsAtRisk(live, change)))];
  const mutes = await live.read([
    ...atRisk.map((address) => ({ parameter: outputMute, address })),
    ...(changesSource ? [MUTE] : []),
  ]);
  const temporaryMutes = mutes
    .filter((mute) => !isOn(mute) && !includesSetting(changes, mute))
    .map((mute) => withValues(mute, { value: true }));
  // The firmware renames channels that have its default names when the source or an output's type changes.
  const names =
    of("source", "wiring").length > 0
      ? wanted.filter(({ parameter }) => parameter.role === "name")
      : of("name");

  const bands: SettingValue[] = [];
  const temporaryCuts: SettingValue[] = [];
  for (const channel of new Set(of("filter").map(channelOf))) {
    const inChannel = of("filter").filter((change) => channelOf(change) === channel);
    const { ordered, peaks } = orderBands(live, inChannel, channel);
    bands.push(...ordered);
    if (!atRisk.includes(channel - live.chip.inputs))
      temporaryCuts.push(...(await temporaryCutFor(live, channel, peaks, changes)));
  }

  const levels = of("level").filter((level) => !includesSetting(temporaryCuts, level));
  const isCut = (level: SettingValue) => numberIn(level) < numberIn(live.get(level));
  // A write to one limiter reaches its whole group, so a limiter leaves its group first and joins the next last.
  const leaving = of("limiter-group")
    .filter((group) => isOn(live.get(group)))
    .map((group) => withValues(group, { value: 0 }));
  const rewiring = await wiringStages(live, changes);
  const shaping = [
    ...bands,
    ...of("route", "effect", "bypass", "effect-setting"),
    ...of("delay").filter(({ parameter }) => parameter !== channelDelay),
    ...channelDelaysToWrite(live, wanted, changes),
  ];
  const stages = [
    leaving,
    [
      ...temporaryMutes,
      ...of("mute").filter(isOn),
      ...of("output").filter((output) => !isOn(output)),
      ...levels.filter(isCut),
      ...temporaryCuts,
    ],
    shaping.sort((one, other) => effectOrder(one) - effectOrder(other)),
    ...rewiring,
    [...of("output").filter(isOn), ...levels.filter((level) => !isCut(level)), ...temporaryCuts.map(final)],
    of("source").filter((source) => !includesSetting(rewiring.flat(), source)),
    [...volume.map(final), ...names],
    [...of("mute").filter((mute) => !isOn(mute)), ...temporaryMutes.map(final)],
    of("limiter-group").filter(isOn),
    // Last, so that a change which fails has seldom written flash.
    ...of("device-wide").map((change) => [change]),
  ];
  const reliedOn = [...volume, ...mutes, ...temporaryCuts, ...rewiring.flat()].filter(
    (entry) => !includesSetting(wanted, entry),
  );
  return { changes, stages, result: [...wanted, ...new Set(reliedOn.map(final))] };
}

export const differencesIn = (live: LiveState, { changes }: WritePlan): Difference[] =>
  changes.map((change) => ({
    setting: settingName(change, live.chip),
    from: valuesOf(live.get(change)),
    to: valuesOf(change),
  }));
