// What the maker of a change should know about how it will sound.
import { range } from "../../protocol/chips.ts";
import { DEVICE_WIDE } from "../../protocol/settings/device-wide.ts";
import { FASTEST_SAMPLE_RATE, longestDelayMs } from "../../protocol/settings/limits.ts";
import { PARAMETERS } from "../../protocol/settings/parameters.ts";
import {
  bandsOfChannel,
  channelOf,
  isCrossover,
  levelOfChannel,
  routesTo,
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
} from "./live-state.ts";
import { isOn, mayBeLouder } from "./loudness.ts";
import type { WritePlan } from "./plan.ts";
import { EQ_BYPASS, readOutputPeaks } from "./playable.ts";
import type { SettingReading } from "./read.ts";

const { outputEnabled, outputDelay, channelDelay, route } = PARAMETERS;
const HARMLESS_PEAK_DB = 0.5;
/** The firmware's number for 2 ms. */
const FIRST_USB_LATENCY = 3;

const channelsOf = (live: LiveState, entries: SettingValue[]) => [
  ...new Set(entries.flatMap((entry) => channelOf(entry, live.chip) ?? [])),
];

/**
 * The level and bands of each channel that could now clip, as they will be: those that a change may make louder,
 * and those whose bands are all `wanted`, which cost no further reads.
 */
export async function readCurves(
  live: LiveState,
  wanted: SettingValue[],
  changes: SettingValue[],
): Promise<SettingReading[]> {
  const { chip } = live;
  const bands = wanted.filter(({ parameter }) => parameter.role === "filter");
  const raised = changes
    .filter(({ parameter }) =>
      [PARAMETERS.band, PARAMETERS.preamp, PARAMETERS.outputGain].includes(parameter),
    )
    .filter((change) => mayBeLouder(live.get(change), change));
  const whole = channelsOf(live, bands).filter((channel) =>
    bandsOfChannel(channel).every((band) => live.find(band)),
  );
  const channels = [...new Set([...whole, ...channelsOf(live, raised)])];
  const settings = channels.flatMap((channel) => [levelOfChannel(channel, chip), ...bandsOfChannel(channel)]);
  const crossovers = bands.filter((band) => channels.includes(band.address >> 8) && isCrossover(band));
  return (await live.read([...settings, ...crossovers])).map((held) => ({
    setting: settingName(held, chip),
    values: valuesOf(afterChanges(changes, held)),
  }));
}

/** A channel's own curve does not show a boost in a route, so the whole path to its output is added up. */
async function routeRemarks(live: LiveState, changes: SettingValue[]): Promise<string[]> {
  const boosts = changes.filter(
    (change) =>
      change.parameter === route &&
      Number(valuesOf(change).gain) > HARMLESS_PEAK_DB &&
      mayBeLouder(live.get(change), change),
  );
  const outputs = [...new Set(boosts.map(({ address }) => address & 0xff))];
  return (await readOutputPeaks(live, outputs, changes))
    .filter(({ db }) => db > HARMLESS_PEAK_DB)
    .map(
      ({ output, db }) =>
        `With its routes, output ${output + 1} peaks at +${db} dB, so loud passages can clip. Lower a route or output.${output + 1}.gain by that much.`,
    );
}

/** What will keep the filters among `wanted` from being heard, and delays that a faster source would cancel. */
export async function readRemarks(
  live: LiveState,
  wanted: SettingValue[],
  plan: WritePlan,
): Promise<string[]> {
  const { changes } = plan;
  const { chip } = live;
  const final = async (...settings: Setting[]) =>
    (await live.read(settings)).map((held) => afterChanges(changes, held));
  const filtered = channelsOf(
    live,
    wanted.filter((entry) => entry.parameter.role === "filter" && valuesOf(entry).type !== 0),
  );
  const remarks: string[] = [];
  if (filtered.some((channel) => channel < chip.inputs) && (await final(EQ_BYPASS)).some(isOn))
    remarks.push("The EQ is bypassed. To hear it: dspi set eq-bypass off");
  for (const output of range(chip.outputs).filter((output) => filtered.includes(chip.inputs + output))) {
    const enabled = { parameter: outputEnabled, address: output };
    const isEnabled = (await final(enabled)).some(isOn);
    if (!isEnabled && includesSetting(wanted, enabled)) continue;
    const cures = isEnabled ? [] : [`output.${output + 1}.enabled on`];
    let isRouted = false;
    for (const feed of routesTo(output, chip))
      isRouted ||= (await final(feed)).some((entry) => valuesOf(entry).enabled);
    if (!isRouted) cures.push(`route.1.${output + 1} on`);
    if (cures.length > 0)
      remarks.push(
        `Output ${output + 1} is silent, since it is off or has no input. To hear it: dspi set ${cures.join(" ")}`,
      );
  }
  for (const change of changes.filter(({ parameter }) => parameter === outputDelay)) {
    const longest = longestDelayMs(chip, change.address, FASTEST_SAMPLE_RATE);
    if (numberIn(change) > longest)
      remarks.push(
        `Should the source change to 96 kHz, ${settingName(change, chip)} will play as none: the limit there is ${longest} ms.`,
      );
  }
  for (const change of changes.filter(
    (entry) => entry.parameter === channelDelay && entry.address >= chip.inputs,
  )) {
    const output = change.address - chip.inputs;
    if ((await final({ parameter: outputDelay, address: output })).some((kept) => !isSame(kept, change)))
      remarks.push(
        `A save and a load lose ${settingName(change, chip)}. The delay that a slot keeps is output.${output + 1}.delay.`,
      );
  }
  return [...remarks, ...(await routeRemarks(live, changes)), ...boardRemarks(live, plan)];
}

function boardRemarks(live: LiveState, { changes, stages }: WritePlan): string[] {
  const pairs = range(live.chip.outputs >> 1)
    .map((pair) => 2 * pair + 1)
    .filter((first) => changes.some(({ parameter }) => parameter.name.startsWith(`output.${first}.`)))
    .map((first) => `${first} and ${first + 1}`);
  const remarks =
    pairs.length > 0 ? [`A pair of outputs has one pin and one type: ${pairs.join("; ")}.`] : [];
  for (const change of changes) {
    const { parameter } = change;
    const [detour] = matching(stages.flat(), change);
    if (parameter.fields[0]?.isPin && detour && !isSame(detour, change))
      remarks.push(`On the way, ${parameter.name} is on GPIO ${numberIn(detour)} for a moment.`);
    if (parameter === DEVICE_WIDE.wiringMode && !isOn(change))
      remarks.push(
        "The device starts with the wiring that it has stored. 'dspi save' stores the present one.",
      );
    if (parameter === DEVICE_WIDE.latency && numberIn(change) < FIRST_USB_LATENCY)
      remarks.push("While the source is USB, a latency below 2 ms runs as 2 ms.");
  }
  return remarks;
}
