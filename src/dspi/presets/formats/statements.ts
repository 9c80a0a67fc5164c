// What every format but `.dspipreset` is read into: a list of things to do to channels.
import { FIRST_CROSSOVER_TYPE } from "../../protocol/filters/filter-types.ts";
import type { Band } from "../../protocol/filters/response.ts";
import { bandShapeProblem, hasGain } from "../../protocol/settings/limits.ts";
import { BadText } from "../../settings/numbers.ts";
import { badFile, type GainPoint, type PlacedBand, type Preset } from "../preset.ts";

export type Effect =
  | { kind: "select" }
  | { kind: "band" | "crossover"; band: PlacedBand }
  | { kind: "curve"; points: GainPoint[] }
  | { kind: "preamp" | "delay" | "delay-samples"; amount: number }
  | { kind: "enabled"; isOn: boolean };

/** `channels` is left out where the statement is for all of them. */
export type Statement = Effect & { where: string; channels: string[] | undefined };

const MAX_STATEMENTS = 1000;

/** A peak or shelf of 0 dB, which programs write for each slider that was left alone. */
export const isZeroGain = ({ type, gain }: Pick<Band, "type" | "gain">) => hasGain(type) && gain === 0;

/** Runs `read`, and turns a `BadText` into a failure that names `where` in the file it is. */
export function located<Result>(where: string, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw error instanceof BadText ? badFile(where, error.message) : error;
  }
}

export class Statements {
  list: Statement[] = [];
  /** The text of each section's header in a Console's export, by its channel. */
  readonly headers = new Map<string, string>();
  readonly notApplied = new Set<string>();

  constructor(public format: Preset["format"]) {}

  add(effect: Effect, where: string, channels: string[] | undefined): void {
    if (this.list.push({ ...effect, where, channels }) > MAX_STATEMENTS)
      throw badFile(where, `a preset has at most ${MAX_STATEMENTS} settings`);
  }

  /** Leaves out bands of 0 dB. */
  addBands(bands: Band[], where: string, channels: string[] | undefined): void {
    for (const band of bands.filter((band) => !isZeroGain(band))) {
      const problem = bandShapeProblem(band, band.type >= FIRST_CROSSOVER_TYPE);
      if (problem) throw badFile(where, problem);
      this.add({ kind: "band", band: { ...band, where } }, where, channels);
    }
  }

  /** Makes these channels part of the preset, so that they become flat if they get no band. */
  addChannels(where: string, channels: string[] | undefined): void {
    this.add({ kind: "curve", points: [] }, where, channels);
  }

  /**
   * Where the channels that the file names, or else `among`, all get the same, the file is one EQ. It can then go to
   * any channel, like a file that names none.
   */
  forgetChannelsIfAlike(among = [...new Set(this.list.flatMap(({ channels }) => channels ?? []))]): void {
    const lists = among.map((channel) =>
      this.list.filter(({ channels }) => channels?.includes(channel) ?? true),
    );
    const sounds = lists.map((list) =>
      JSON.stringify(
        list.filter(({ kind }) => kind !== "curve"),
        (key, value) => (key === "where" || key === "channels" ? undefined : value),
      ),
    );
    if (new Set(sounds).size === 1)
      this.list = (lists[0] ?? []).map((statement) => ({ ...statement, channels: undefined }));
  }
}

/** A level curve is only a gain, and needs no fitting. */
export function curveEffect(points: GainPoint[]): Effect {
  const level = points[0]?.db ?? 0;
  if (points.some(({ db }) => db !== level)) return { kind: "curve", points };
  return level === 0 ? { kind: "curve", points: [] } : { kind: "preamp", amount: level };
}
