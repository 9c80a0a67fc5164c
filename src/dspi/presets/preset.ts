// A preset as every format is read, before it has been checked against a device.
import { Failure } from "../../core/failure.ts";
import type { SettingRequest } from "../device/settings/requests.ts";
import { type Chip, CROSSOVER_BANDS, PEQ_BANDS, range } from "../protocol/chips.ts";
import type { Band } from "../protocol/filters/response.ts";
import { bandRangeProblem } from "../protocol/settings/limits.ts";

/** A band, and its place in its file. */
export type PlacedBand = Band & { where: string };

export interface GainPoint {
  hz: number;
  db: number;
}

/** All of a channel's bands of one kind. Those past the last one become flat. */
export interface Bank {
  /** Such as `input.1`, `output.3` or `output.pdm`. */
  channel: string;
  kind: "band" | "crossover";
  bands: PlacedBand[];
  /** A `GraphicEQ:` curve that adds to the bands. The device can play it only once bands have been fitted to it. */
  curve?: { points: GainPoint[]; where: string } | undefined;
  where: string;
  /** See `SettingRequest.part`. */
  part?: string | undefined;
}

export interface Preset {
  format: "dspipreset" | "console" | "filters" | "peace" | "camilladsp" | "easyeffects";
  namesChannels: boolean;
  /** The chip that the file was written for, where it shows that. */
  chip?: Chip["name"] | undefined;
  banks: Bank[];
  settings: SettingRequest[];
  /** These three are applied only when asked for. */
  volumes: SettingRequest[];
  wiring: SettingRequest[];
  limiters: SettingRequest[];
  /** What the file holds and we never write. */
  notApplied: string[];
}

/** Each part's option. As in the Consoles, limiters go with the wiring: they protect what is on an output. */
export const OPTIONAL_PARTS = [
  ["volumes", "volumes"],
  ["wiring", "wiring"],
  ["limiters", "wiring"],
] as const;

export const emptyPreset = (format: Preset["format"], namesChannels: boolean): Preset => ({
  format,
  namesChannels,
  banks: [],
  settings: [],
  volumes: [],
  wiring: [],
  limiters: [],
  notApplied: [],
});

export const badFile = (where: string, problem: string, hint = "Correct the file. Nothing was changed.") =>
  new Failure("invalid", `${where}: ${problem}.`, { hint });

/** Foreign text for a message, cut short. */
export const quoted = (text: string) =>
  `"${text.slice(0, 40).replaceAll("\t", " ")}${text.length > 40 ? "…" : ""}"`;

export const roomIn = ({ kind }: Bank) => (kind === "band" ? PEQ_BANDS : CROSSOVER_BANDS);

/** Unused bands keep their places only while there is room for that. */
export const bandsIn = (bank: Bank) =>
  bank.bands.slice(roomIn(bank)).some(({ type }) => type !== 0)
    ? bank.bands.filter(({ type }) => type !== 0)
    : bank.bands.slice(0, roomIn(bank));

/** Every line of a bank that the device cannot hold, with the reason. */
export function bankProblems(bank: Bank, sampleRate: number): string[] {
  const bands = bandsIn(bank);
  const kind = bank.kind === "band" ? "bands" : "crossovers";
  if (bank.curve)
    return [`${bank.curve.where}: the device has bands and no GraphicEQ curve, so this needs --fit`];
  return bands.flatMap((band, index) => {
    const crowding =
      index === roomIn(bank) && `a channel holds ${roomIn(bank)} ${kind}, and this one has ${bands.length}`;
    return [crowding, bandRangeProblem(band, sampleRate)].flatMap((problem) =>
      problem ? `${band.where}: ${problem}` : [],
    );
  });
}

export function requestsFor(bank: Bank): SettingRequest[] {
  const bands = bandsIn(bank);
  return range(roomIn(bank)).map((index) => {
    const { where, ...values } = bands[index] ?? { where: bank.where, type: 0 };
    return { setting: `${bank.channel}.${bank.kind}.${index + 1}`, values, where, part: bank.part };
  });
}
