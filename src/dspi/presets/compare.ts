// How two preset files differ: setting by setting, and in the response of each channel.
import { isDeepStrictEqual } from "node:util";
import { onChip } from "../device/settings/other-chip.ts";
import type { SettingRequest } from "../device/settings/requests.ts";
import { curvesOf } from "../eq/curves.ts";
import { largestDifference } from "../eq/fit.ts";
import { RP2350, range } from "../protocol/chips.ts";
import { FLAT_BAND, USUAL_SAMPLE_RATE } from "../protocol/filters/response.ts";
import { nameOnChip } from "../protocol/settings/setting-names.ts";
import { isOutput } from "../settings/channels.ts";
import { parameterNamed, type Readable, readable } from "../settings/readable.ts";
import { bandsIn, OPTIONAL_PARTS, type Preset, roomIn } from "./preset.ts";

export interface FileChange {
  setting: string;
  /** Null where that file leaves the setting as it is. */
  from: Readable | null;
  to: Readable | null;
}

/** A file can have more bands than the device has names for. */
export const knownName = (setting: string) => setting.replace(/\.(band|crossover)\.\d+$/, ".$1.1");

/** By the larger chip's names, so that the subwoofer is the same output in files of either chip. */
const renamed = (requests: SettingRequest[], { chip }: Preset) =>
  onChip(requests, chip, RP2350).map((request) => ({
    ...request,
    setting: nameOnChip(request.setting, RP2350),
  }));

function valuesIn(preset: Preset): Map<string, Readable> {
  const bands = preset.banks.flatMap((bank) => {
    const bands = bandsIn(bank);
    return range(Math.max(roomIn(bank), bands.length)).map((index) => ({
      setting: `${bank.channel}.${bank.kind}.${index + 1}`,
      values: bands[index] ?? FLAT_BAND,
    }));
  });
  const requests = [
    // An input's `onlyLower` preamp is our own precaution, and not in the file.
    ...preset.settings.filter(({ setting, onlyLower }) => !onlyLower || isOutput(setting)),
    ...bands,
    ...OPTIONAL_PARTS.flatMap(([part]) => preset[part]),
  ];
  return new Map(
    renamed(requests, preset)
      .filter(({ setting }) => parameterNamed(knownName(setting)))
      .map(({ setting, values }) => [setting, readable(knownName(setting), values)]),
  );
}

function curvesByChannel(preset: Preset) {
  const nameOf = (channel: string) =>
    renamed([{ setting: `${channel}.name`, values: {} }], preset)[0]?.setting.replace(/\.name$/, "");
  return new Map(
    curvesOf(preset, () => true).flatMap((curve) => curve.channels.map((one) => [nameOf(one), curve])),
  );
}

export function comparePresets(one: Preset, other: Preset) {
  const [before, after] = [valuesIn(one), valuesIn(other)];
  const isFlat = (value: Readable | null) => isDeepStrictEqual(value, readable("input.1.band.1", FLAT_BAND));
  const changes: FileChange[] = [...new Set([...before.keys(), ...after.keys()])]
    .map((setting) => ({ setting, from: before.get(setting) ?? null, to: after.get(setting) ?? null }))
    .filter(({ from, to }) => !isDeepStrictEqual(from, to))
    // A band that one file leaves flat and the other does not mention is no news.
    .filter(({ from, to }) => (from !== null && to !== null) || !isFlat(from ?? to));
  const others = curvesByChannel(other);
  const responses = [...curvesByChannel(one)].flatMap(([channel = "", curve]) => {
    const second = others.get(channel);
    if (!second) return [];
    const { error_db, at_hz } = largestDifference(curve, second, USUAL_SAMPLE_RATE);
    return { channel, difference_db: error_db, at_hz };
  });
  return { changes, responses };
}
