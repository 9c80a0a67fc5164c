// `dspi tune A B`: one key switches between two EQs, with the louder lowered to match.
import { Failure } from "../../../core/failure.ts";
import { printable } from "../../../core/text.ts";
import type { ChangeResult } from "../../device/settings/change.ts";
import type { Difference } from "../../device/settings/plan.ts";
import type { SettingReading } from "../../device/settings/read.ts";
import { loudnessOf } from "../../eq/loudness.ts";
import { type ApplyOptions, diff } from "../../library/operations/apply.ts";
import type { RequestContext } from "../../library/request.ts";
import type { RunJob } from "../../owner/jobs.ts";
import { newRequestId } from "../../owner/request-id.ts";
import type { Values } from "../../protocol/settings/fields.ts";
import { levelOf, STEREO_INPUTS } from "../../settings/channels.ts";
import type { Mode, TuneSession } from "./session.ts";

interface Side {
  letter: "A" | "B";
  name: string;
  loweredDb: number;
  /** Every setting that either side changes, so that nothing of one is left in the other. */
  settings: SettingReading[];
}

/** What applying a file would change, with the exact values, which `diff` itself rounds for people. */
async function differencesOf(context: RequestContext, file: string, options: ApplyOptions) {
  let changes: Difference[] = [];
  const run: RunJob = (kind, input) =>
    context.run(kind, input).then((result) => {
      if (kind === "compareSettings") changes = (result as ChangeResult).changes;
      return result;
    });
  const { preset } = await diff({ ...context, run }, file, options);
  return { name: preset, changes };
}

/** Each side is its file applied to the state that is live now. Nothing is written. */
export async function prepareSides(
  context: RequestContext,
  files: [string, string],
  options: ApplyOptions,
  sampleRate: number,
): Promise<[Side, Side]> {
  const previews = [
    await differencesOf(context, files[0], options),
    await differencesOf(context, files[1], options),
  ];
  const { readings } = await context.run("readSettings", {
    names: ["eq-bypass", "input", "route", "output"],
  });
  const touched = previews.flatMap(({ changes }) => changes);
  const preamps = STEREO_INPUTS.map(levelOf);
  const isSwitched = new Set([...preamps, ...touched.map(({ setting }) => setting)]);
  const states = previews.map(({ name, changes }) => {
    const values = new Map<string, Values>([
      ...readings.map(({ setting, values }) => [setting, values] as const),
      ...touched.map(({ setting, from }) => [setting, from] as const),
      ...changes.map(({ setting, to }) => [setting, to] as const),
    ]);
    const state = [...values].map(([setting, values]) => ({ setting, values }));
    const loudness = loudnessOf(state, sampleRate);
    if (Number.isFinite(loudness)) return { name, state, loudness };
    throw new Failure(
      "invalid",
      `With ${name}, no output plays inputs 1 and 2, so there is nothing to compare.`,
      {
        hint: "'dspi show' says why each output is silent.",
      },
    );
  });
  const quietest = Math.min(...states.map(({ loudness }) => loudness));
  return states.map(({ name, state, loudness }, index): Side => {
    const loweredDb = Math.round((loudness - quietest) * 10) / 10;
    const lowered = ({ setting, values }: SettingReading) => ({
      setting,
      values: preamps.includes(setting) ? { value: Number(values.value) - loweredDb } : values,
    });
    const settings = state.filter(({ setting }) => isSwitched.has(setting)).map(lowered);
    return { letter: index === 0 ? "A" : "B", name, loweredDb, settings };
  }) as [Side, Side];
}

const describe = ({ letter, name, loweredDb }: Side) =>
  `${letter} (${printable(name)}${loweredDb > 0 ? `, lowered by ${loweredDb} dB to match` : ""})`;

export class Comparison implements Mode {
  readonly help = ["Space switch   a, b choose   q quit"];
  private live: Side;
  private wanted: Side;
  private hasChanged = false;
  /** Both sides were worked out from this slot's routes, levels and crossovers. */
  private readonly slot: number;
  /** All switches of one run are one entry of the undo log. */
  private readonly undoGroup = `tune ${newRequestId()}`;

  constructor(
    private readonly context: RequestContext,
    private readonly session: TuneSession,
    private readonly sides: [Side, Side],
  ) {
    this.live = this.wanted = sides[0];
    this.slot = session.status.active;
  }

  title(): string {
    const [a, b] = this.sides;
    return `Playing ${describe(this.live)}, against ${describe(this.live === a ? b : a)}`;
  }

  onKey(key: string): void {
    const [a, b] = this.sides;
    const side = { a, b, space: this.wanted === a ? b : a }[key];
    if (!side) return;
    this.wanted = side;
    this.session.request("switch", () => this.play());
  }

  /** Makes the side that was last asked for live. */
  async play(): Promise<string> {
    const { wanted, undoGroup, sides } = this;
    await this.session.requireSlot(this.slot, "To compare on it, quit and start again.");
    const label = `tune ${sides.map(({ name }) => name).join(" ")}`;
    const { changes, notes } = await this.context.run("changeSettings", {
      requests: wanted.settings,
      label,
      undoGroup,
    });
    this.live = wanted;
    this.hasChanged ||= changes.length > 0;
    await this.session.readChanged(changes);
    return notes[0] ?? "";
  }

  summary() {
    const { active } = this.session.status;
    if (active !== this.slot) return { text: `Slot ${active} was loaded meanwhile, and is live.`, active };
    const { name, loweredDb } = this.live;
    const wayBack = this.hasChanged
      ? "\nIt is not saved, and 'dspi undo' goes back to what played before."
      : "";
    return {
      text: `${describe(this.live)} is live.${wayBack}`,
      preset: name,
      lowered_db: loweredDb,
    };
  }
}
