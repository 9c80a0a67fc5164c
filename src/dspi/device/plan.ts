// The order of writes that takes the device from one state to another without being loud on the way.
import { FIRST_CROSSOVER_BAND, PEQ_BANDS, range } from "../protocol/chips.ts";
import type { Values } from "../protocol/fields.ts";
import { isPass } from "../protocol/limits.ts";
import { PARAMETERS, type Parameter } from "../protocol/parameters.ts";
import { bandResponse, heldBand, response, sweep, USUAL_SAMPLE_RATE } from "../protocol/response.ts";
import { type Setting, settingName } from "../protocol/settings.ts";
import { isWire } from "../protocol/wiring.ts";
import {
  among,
  type Entry,
  isAmong,
  isSame,
  type LiveState,
  numberIn,
  valuesOf,
  withValues,
} from "./live-state.ts";

export interface Plan {
  /** What differs, as it will be in the end. */
  changes: Entry[];
  /** Each stage is written in order, and read back before the next begins. */
  stages: Entry[][];
}

export interface Difference {
  setting: string;
  from: Values;
  to: Values;
}

const { band, route, outputMute, outputEnabled, outputGain, outputDelay, channelDelay, preamp } = PARAMETERS;
const { limiter, limiterThreshold, limiterGroup } = PARAMETERS;
const LEVELS: Parameter[] = [
  PARAMETERS.volume,
  PARAMETERS.masterVolume,
  preamp,
  outputGain,
  limiterThreshold,
];
/** Switches that hold the sound back. */
const MUTES: Parameter[] = [PARAMETERS.mute, outputMute, limiter];
const EFFECTS: Parameter[] = [
  PARAMETERS.loudness,
  PARAMETERS.crossfeed,
  PARAMETERS.leveller,
  PARAMETERS.psybass,
  PARAMETERS.subharm,
  PARAMETERS.tube,
];
/** A half-written bank of bands may peak this far above both the old and the new one. */
const TOLERATED_OVERSHOOT_DB = 1;

const isOn = (entry: Entry) => numberIn(entry) !== 0;
const bandIn = (entry: Entry) => heldBand(valuesOf(entry), USUAL_SAMPLE_RATE);
const channelOf = ({ address }: Setting) => address >> 8;

/** The outputs whose crossover, routing or wiring this changes. A low-pass or high-pass band counts as a crossover. */
function outputsAtRisk(live: LiveState, change: Entry): number[] {
  if (isWire(change.parameter)) return range(live.chip.outputs);
  if (change.parameter === route) return [change.address & 0xff];
  const output = channelOf(change) - live.chip.inputs;
  if (change.parameter !== band || output < 0) return [];
  const isCrossover = (change.address & 0xff) >= FIRST_CROSSOVER_BAND;
  return isCrossover || [change, live.get(change)].some((entry) => isPass(bandIn(entry).type))
    ? [output]
    : [];
}

/** Orders one channel's bands, cuts first. `peaks` is the bank's highest gain before and after each write. */
function orderBands(live: LiveState, changes: Entry[], channel: number) {
  const bank = range(PEQ_BANDS, channel << 8).flatMap(
    (address) => live.find({ parameter: band, address }) ?? [],
  );
  const frequencies = [...sweep(60), ...[...bank, ...changes].map((entry) => bandIn(entry).freq || 1000)];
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
async function dipFor(live: LiveState, channel: number, peaks: number[], changes: Entry[]): Promise<Entry[]> {
  const { inputs } = live.chip;
  const level: Setting =
    channel < inputs
      ? { parameter: preamp, address: channel }
      : { parameter: outputGain, address: channel - inputs };
  const change = among(changes, level)[0];
  const shift = change ? numberIn(change) - numberIn(live.get(level)) : 0;
  const ceiling = Math.max(peaks[0] as number, (peaks.at(-1) as number) + shift);
  const room = ceiling - Math.max(...peaks);
  if (Math.min(0, shift) - room <= TOLERATED_OVERSHOOT_DB) return [];
  return (await live.read([level])).map((now) =>
    withValues(now, { value: numberIn(now) + Math.floor(room) }),
  );
}

/** Writing an output's delay also sets its channel's, so a channel delay that is to differ must follow it. */
function channelDelaysToWrite(live: LiveState, wanted: Entry[], changes: Entry[]): Entry[] {
  const isAbove = (entry: Entry, { parameter, address }: Entry) =>
    parameter === outputDelay && address + live.chip.inputs === entry.address;
  return wanted.filter(
    (entry) =>
      entry.parameter === channelDelay &&
      !isSame(entry, changes.find((change) => isAbove(entry, change)) ?? live.get(entry)),
  );
}

/** An effect goes off before its parameters change, and on after. */
function turn(change: Entry): number {
  if (change.parameter === PARAMETERS.eqBypass) return isOn(change) ? -1 : 1;
  return EFFECTS.includes(change.parameter) ? (isOn(change) ? 1 : -1) : 0;
}

export async function planFor(live: LiveState, wanted: Entry[]): Promise<Plan> {
  await live.read(wanted);
  const changes = wanted.filter((entry) => !isSame(entry, live.get(entry)));
  const of = (...parameters: Parameter[]) =>
    changes.filter(({ parameter }) => parameters.includes(parameter));
  const atRisk = [...new Set(changes.flatMap((change) => outputsAtRisk(live, change)))];
  const guards = (await live.read(atRisk.map((address) => ({ parameter: outputMute, address }))))
    .filter((mute) => !isOn(mute) && !of(outputMute).some(({ address }) => address === mute.address))
    .map((mute) => withValues(mute, { value: true }));

  const bands: Entry[] = [];
  const dips: Entry[] = [];
  for (const channel of new Set(of(band).map(channelOf))) {
    const inChannel = of(band).filter((change) => channelOf(change) === channel);
    const { ordered, peaks } = orderBands(live, inChannel, channel);
    bands.push(...ordered);
    if (!atRisk.includes(channel - live.chip.inputs))
      dips.push(...(await dipFor(live, channel, peaks, changes)));
  }

  const final = (setting: Setting) => among(changes, setting)[0] ?? live.get(setting);
  const levels = of(...LEVELS).filter((level) => !isAmong(dips, level));
  const isCut = (level: Entry) => numberIn(level) < numberIn(live.get(level));
  const staged = [...LEVELS, ...MUTES, outputEnabled, band, channelDelay, limiterGroup, PARAMETERS.source];
  // A write to one limiter reaches its whole group, so a limiter leaves its group first and joins the next last.
  const leaving = of(limiterGroup)
    .filter((group) => isOn(live.get(group)))
    .map((group) => withValues(group, { value: 0 }));
  const shaping = [
    ...bands,
    ...changes.filter(({ parameter }) => !staged.includes(parameter)),
    ...channelDelaysToWrite(live, wanted, changes),
  ];
  const stages = [
    leaving,
    [
      ...guards,
      ...of(...MUTES).filter(isOn),
      ...of(outputEnabled).filter((output) => !isOn(output)),
      ...levels.filter(isCut),
      ...dips,
    ],
    shaping.sort((one, other) => turn(one) - turn(other)),
    [...of(outputEnabled).filter(isOn), ...levels.filter((level) => !isCut(level)), ...dips.map(final)],
    of(PARAMETERS.source),
    [...of(...MUTES).filter((mute) => !isOn(mute)), ...guards.map(final)],
    of(limiterGroup).filter(isOn),
  ];
  return { changes, stages };
}

export const differencesIn = (live: LiveState, { changes }: Plan): Difference[] =>
  changes.map((change) => ({
    setting: settingName(change, live.chip),
    from: valuesOf(live.get(change)),
    to: valuesOf(change),
  }));

/** Whether a plan turns a level up, or a mute off. */
export const raisesLevel = (live: LiveState, { changes }: Plan) =>
  changes.some((change) =>
    MUTES.includes(change.parameter)
      ? !isOn(change)
      : LEVELS.includes(change.parameter) && numberIn(change) > numberIn(live.get(change)),
  );
