// Values that the device would read back as sent, and play otherwise.
import { Failure } from "../../../core/failure.ts";
import { range } from "../../protocol/chips.ts";
import {
  HEADROOM_DB,
  HIGHEST_PREAMP_DB,
  isFixedPoint,
  saturates,
  withPlayableGain,
} from "../../protocol/filters/fixed-point.ts";
import { bandResponse, sweep } from "../../protocol/filters/response.ts";
import { longestDelayMs } from "../../protocol/settings/limits.ts";
import { PARAMETERS } from "../../protocol/settings/parameters.ts";
import {
  bandsOfChannel,
  channelName,
  channelOf,
  crossoversOfChannel,
  levelOfChannel,
  routesTo,
  type Setting,
  settingName,
} from "../../protocol/settings/settings.ts";
import {
  afterChanges,
  type LiveState,
  numberIn,
  overriddenBy,
  type SettingValue,
  valuesOf,
  withValues,
} from "./live-state.ts";
import { bandIn, isOn, mayBeLouder } from "./loudness.ts";

const { preamp, outputEnabled, eqBypass } = PARAMETERS;
export const EQ_BYPASS = { parameter: eqBypass, address: 0 };
const SWEEP = sweep(240, 10);

const toTenths = (db: number) => Math.round(db * 10) / 10;

/** The longest that a delay setting can play, in ms. An input's delay is never played. */
export async function delayLimit(live: LiveState, entry: SettingValue): Promise<number> {
  const output = (channelOf(entry, live.chip) ?? 0) - live.chip.inputs;
  if (entry.parameter.role !== "delay" || output < 0) return Number.POSITIVE_INFINITY;
  return longestDelayMs(live.chip, output, await live.sampleRate());
}

async function problemWith(live: LiveState, change: SettingValue): Promise<string | undefined> {
  const longest = numberIn(change) > 0 ? await delayLimit(live, change) : 0;
  if (numberIn(change) > longest)
    return `${numberIn(change)} ms is above this output's limit of ${longest} ms, and would play as no delay`;
  if (!isFixedPoint(live.chip)) return undefined;
  if (change.parameter === preamp && numberIn(change) > HIGHEST_PREAMP_DB)
    return `an RP2040's preamp stops at +${HIGHEST_PREAMP_DB} dB`;
  if (change.parameter.role !== "filter" || !saturates(bandIn(change))) return undefined;
  const { gain } = withPlayableGain(bandIn(change));
  return `an RP2040 cannot compute this filter, and would play loud noise; at this frequency and Q it can take +${gain} dB`;
}

/** The highest level that a full-scale tone reaches in a channel. The volume comes too late to help. */
interface Peak {
  channel: number;
  db: number;
  hz: number;
  /** The highest level that leaves the channel. */
  finalDb: number;
}

/** The peaks of the inputs and of `outputs`, each at the worst point of its chain of filters. */
function peaksOf(live: LiveState, outputs: number[], changes: SettingValue[]): Peak[] {
  const { chip } = live;
  const get = (setting: Setting) => afterChanges(changes, live.get(setting));
  // Crossovers that have not been read count as flat, which can only overstate a peak.
  const filtersOf = (channel: number) =>
    [...crossoversOfChannel(channel, chip), ...bandsOfChannel(channel)]
      .filter((setting) => live.find(setting))
      .map((setting) => bandIn(get(setting)))
      .filter(({ type }) => type !== 0);
  const channels = [...range(chip.inputs), ...outputs.map((output) => chip.inputs + output)];
  const frequencies = [...SWEEP, ...channels.flatMap(filtersOf).map(({ freq }) => freq)];
  const plus = (curve: number[], gains: number[] | number) =>
    curve.map((db, at) => db + (typeof gains === "number" ? gains : (gains[at] as number)));

  const curves = new Map<number, number[]>();
  const startOf = (channel: number) => {
    if (channel < chip.inputs) return frequencies.map(() => numberIn(get(levelOfChannel(channel, chip))));
    const feeds = routesTo(channel - chip.inputs, chip).flatMap((route, input) => {
      const { enabled, gain } = valuesOf(get(route));
      return enabled ? [plus(curves.get(input) ?? [], Number(gain))] : [];
    });
    return frequencies.map(
      (_, at) => 20 * Math.log10(feeds.reduce((sum, feed) => sum + 10 ** ((feed[at] as number) / 20), 0)),
    );
  };
  return channels.map((channel) => {
    const isInput = channel < chip.inputs;
    const steps = [startOf(channel)];
    const add = (gains: number[] | number) => steps.push(plus(steps.at(-1) as number[], gains));
    if (!isInput || !isOn(get(EQ_BYPASS)))
      for (const band of filtersOf(channel)) add(bandResponse(band, frequencies));
    if (!isInput) add(numberIn(get(levelOfChannel(channel, chip))));
    curves.set(channel, steps.at(-1) as number[]);
    const levels = steps.flat();
    const db = Math.max(...levels);
    const hz = Math.round(frequencies[levels.indexOf(db) % frequencies.length] as number);
    return { channel, db, hz, finalDb: Math.max(...(steps.at(-1) as number[])) };
  });
}

/** Reads all that `peaksOf` needs, apart from the crossovers. */
async function readPaths(live: LiveState, outputs: number[]): Promise<void> {
  const { chip } = live;
  const channels = [...range(chip.inputs), ...outputs.map((output) => chip.inputs + output)];
  await live.read([
    EQ_BYPASS,
    ...outputs.flatMap((output) => routesTo(output, chip)),
    ...channels.flatMap((channel) => [levelOfChannel(channel, chip), ...bandsOfChannel(channel)]),
  ]);
}

/** The highest level at which a full-scale tone leaves each of `outputs` once `changes` are made. */
export async function readOutputPeaks(live: LiveState, outputs: number[], changes: SettingValue[]) {
  if (outputs.length === 0) return [];
  await readPaths(live, outputs);
  return peaksOf(live, outputs, changes)
    .slice(live.chip.inputs)
    .map(({ channel, finalDb }) => ({ output: channel - live.chip.inputs, db: toTenths(finalDb) }));
}

/** The worst peak at which samples would wrap once `changes` are made. One that they do not raise is let pass. */
async function overloadAfter(live: LiveState, changes: SettingValue[]): Promise<Peak | undefined> {
  const { chip } = live;
  const isBeforeVolume = ({ parameter }: SettingValue) =>
    parameter === eqBypass || (parameter.scope !== "device" && parameter.role !== "mute");
  if (
    !isFixedPoint(chip) ||
    !changes.some((change) => isBeforeVolume(change) && mayBeLouder(live.get(change), change))
  )
    return undefined;
  const switches = await live.read(
    range(chip.outputs).map((address) => ({ parameter: outputEnabled, address })),
  );
  const outputs = switches.filter((held) => isOn(afterChanges(changes, held))).map(({ address }) => address);
  await readPaths(live, outputs);
  const overloads = () => {
    const before = peaksOf(
      live,
      outputs.filter((output) => isOn(switches[output] as SettingValue)),
      [],
    );
    return peaksOf(live, outputs, changes)
      .filter(({ db }) => db > HEADROOM_DB + 0.01)
      .filter(({ channel, db }) => !before.some((old) => old.channel === channel && old.db >= db - 0.01));
  };
  const suspects = overloads().filter(({ channel }) => channel >= chip.inputs);
  await live.read(suspects.flatMap(({ channel }) => crossoversOfChannel(channel, chip)));
  return overloads().sort((one, other) => other.db - one.db)[0];
}

/** `placeOf` gives a setting's line in a file, where it comes from one. */
export async function refuseUnplayable(
  live: LiveState,
  changes: SettingValue[],
  placeOf?: (setting: Setting) => string | undefined,
): Promise<void> {
  const refusal = (message: string, cure: string) =>
    new Failure("invalid", message, {
      hint: placeOf
        ? "--fit makes the nearest setting that the device can play."
        : `${cure} Nothing was changed.`,
      fields: { reason: "unplayable" },
    });
  for (const change of changes) {
    const problem = await problemWith(live, change);
    if (problem)
      throw refusal(
        `${placeOf?.(change) ?? settingName(change, live.chip)}: ${problem}.`,
        "Choose a lower value.",
      );
  }
  const overload = await overloadAfter(live, changes);
  if (!overload) return;
  const { channel, db, hz } = overload;
  throw refusal(
    `${channelName(channel, live.chip)} would peak at +${toTenths(db)} dB at ${hz} Hz. Above +${HEADROOM_DB} dB an RP2040's samples wrap round to loud noise, even with the volume down.`,
    `Lower the preamp or the boost by ${Math.ceil((db - HEADROOM_DB) * 10) / 10} dB.`,
  );
}

/** A value that `--fit` has brought down. */
export interface Adjustment {
  setting: string;
  asked: number;
  given: number;
  unit: string;
}

/** `wanted`, with delays and preamps brought down to what the device can play. */
export async function nearestPlayable(live: LiveState, wanted: SettingValue[]) {
  const lowered: SettingValue[] = [];
  for (const entry of wanted) {
    const isPreamp = isFixedPoint(live.chip) && entry.parameter === preamp;
    const limit = isPreamp ? HIGHEST_PREAMP_DB : await delayLimit(live, entry);
    if (numberIn(entry) > limit) lowered.push(withValues(entry, { value: limit }));
  }
  const withinLimits = overriddenBy(wanted, lowered);
  const overload = await overloadAfter(live, live.changesAmong(withinLimits));
  // Every preamp comes down alike, which keeps the balance between the channels.
  const preamps = range(overload ? live.chip.inputs : 0).map((input) => {
    const entry = afterChanges(withinLimits, live.get(levelOfChannel(input, live.chip)));
    const excess = (overload?.db ?? 0) - HEADROOM_DB;
    return withValues(entry, { value: Math.floor((numberIn(entry) - excess) * 10 + 1e-6) / 10 });
  });
  const adjusted = overriddenBy(lowered, preamps);
  const adjustments = adjusted
    .filter(({ parameter }) => parameter !== PARAMETERS.channelDelay)
    .map(
      (entry): Adjustment => ({
        setting: settingName(entry, live.chip),
        asked: numberIn(afterChanges(wanted, live.get(entry))),
        given: numberIn(entry),
        unit: entry.parameter === preamp ? "dB" : "ms",
      }),
    );
  return { entries: overriddenBy(wanted, adjusted), adjustments };
}
