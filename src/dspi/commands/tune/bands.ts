// `dspi tune`: keys that pick and move a band.
import { printable } from "../../../core/text.ts";
import type { Change } from "../../device/settings/change.ts";
import { type SettingValues, set } from "../../library/operations/set.ts";
import { save } from "../../library/operations/slots.ts";
import type { RequestContext } from "../../library/request.ts";
import type { RunJob } from "../../owner/jobs.ts";
import { PEQ_BANDS, slotLabel } from "../../protocol/chips.ts";
import { FILTER_TYPES } from "../../protocol/filters/filter-types.ts";
import { describeChannels, levelOf } from "../../settings/channels.ts";
import type { Mode, TuneSession } from "./session.ts";

const BAND_STEPS: Record<string, [field: string, step: string]> = {
  up: ["gain", "up 0.5"],
  down: ["gain", "down 0.5"],
  right: ["freq", "up"],
  left: ["freq", "down"],
  "]": ["q", "up"],
  "[": ["q", "down"],
  b: ["bypass", "toggle"],
};
const LEVEL_STEPS: Record<string, string> = { "+": "up 0.5", "=": "up 0.5", "-": "down 0.5" };
/** One key must not take away a filter that protects a speaker, so other types keep theirs. */
const NEXT_TYPE: Record<string, string> = {
  peak: "low-shelf",
  "low-shelf": "high-shelf",
  "high-shelf": "peak",
};

/** An unused band starts at 0 dB, an octave above the one before it. */
const newBand = (band: number) => ({
  type: "peak",
  freq: Math.round(1000 * 2 ** (band - 6)),
  gain: 0,
  q: 1.4,
});

export class BandTuning implements Mode {
  readonly help = [
    "1-0, Tab pick   ↑↓ gain   ←→ frequency   [ ] Q   t type   b bypass",
    "+ - level   u undo   s save   q quit",
  ];
  band = 1;
  private readonly startedAt = new Date().toISOString();
  /** What the undo log calls the changes made here. */
  private readonly labels = new Set<string>();
  private isUnsaved = false;
  private savedIn: number | undefined;
  /** The slot that `y` saves to, while that question is on the screen. */
  private slotInQuestion: number | undefined;

  constructor(
    private readonly context: RequestContext,
    private readonly session: TuneSession,
  ) {}

  private get slot(): string {
    const { active, active_name } = this.session.status;
    return printable(slotLabel(active, active_name));
  }

  title(): string {
    return `Tuning ${describeChannels(this.session.channels)} of ${this.slot}${this.isUnsaved ? ", not saved" : ""}`;
  }

  onKey(key: string): void {
    const { session, band, slotInQuestion } = this;
    const [bandStep, levelStep] = [BAND_STEPS[key], LEVEL_STEPS[key]];
    this.slotInQuestion = undefined;
    if (slotInQuestion && key === "y") session.request("save", () => this.save(slotInQuestion));
    else if (slotInQuestion) session.message = "Not saved.";
    else if (/^\d$/.test(key)) this.band = Number(key) || PEQ_BANDS;
    else if (key === "tab") this.band = (band % PEQ_BANDS) + 1;
    else if (key === "shift-tab") this.band = band - 1 || PEQ_BANDS;
    else if (bandStep) session.request(`${key} ${band}`, () => this.step(band, ...bandStep));
    else if (key === "t") session.request(`type ${band}`, () => this.changeType(band));
    else if (levelStep) session.request(levelStep, () => this.set(session.channels.map(levelOf), levelStep));
    else if (key === "u") session.request("undo", () => this.undo());
    else if (key === "s") this.slotInQuestion = session.status.active;
  }

  get question(): string | undefined {
    return this.slotInQuestion ? `Save over ${this.slot}? y saves, any other key does not.` : undefined;
  }

  summary() {
    const text = this.isUnsaved
      ? `Your changes to ${this.slot} are live and not saved.\n'dspi save' keeps them, and 'dspi apply ${this.session.status.active}' drops them.`
      : this.savedIn
        ? `Your changes are live, and saved in slot ${this.savedIn}.`
        : `Nothing was changed. The device plays ${this.slot}.`;
    return { text, active: this.session.status.active, unsaved: this.isUnsaved };
  }

  private bandNames = (band: number) => this.session.channels.map((channel) => `${channel}.band.${band}`);
  private typeOf = (name: string) => FILTER_TYPES[Number(this.session.valuesOf(name).type)] ?? "";

  private async step(band: number, field: string, step: string): Promise<string> {
    const unused = this.bandNames(band).filter((name) => this.typeOf(name) === "flat");
    if (unused.length > 0) await this.set(unused, newBand(band));
    return this.set(
      this.bandNames(band).map((name) => `${name}.${field}`),
      step,
    );
  }

  private async changeType(band: number): Promise<string> {
    const names = this.bandNames(band);
    const types = names.map(this.typeOf);
    if (types.every((type) => type === "flat")) return this.set(names, newBand(band));
    const [next] = types.map((type) => NEXT_TYPE[type]);
    if (!next || !types.every((type) => type in NEXT_TYPE))
      return `This key changes only peaks and shelves. 'dspi set' changes any band.`;
    return this.set(
      names.map((name) => `${name}.type`),
      next,
    );
  }

  private async set(names: string[], value: SettingValues[string]): Promise<string> {
    const run: RunJob = (kind, input) => {
      if (kind === "changeSettings") this.labels.add((input as Change).label);
      return this.context.run(kind, input);
    };
    const { changes, notes } = await set(
      { ...this.context, run },
      Object.fromEntries(names.map((name) => [name, value])),
    );
    this.isUnsaved ||= changes.length > 0;
    await this.session.readChanged(changes);
    return notes[0] ?? (changes.length > 0 ? "" : "That is at its limit.");
  }

  private async undo(): Promise<string> {
    // The key must not reach a change that was made elsewhere or earlier, such as a volume that was turned down.
    const only = { labels: [...this.labels], since: this.startedAt };
    const { changes, undone } = await this.context.run("undo", { only });
    this.isUnsaved ||= changes.length > 0;
    await this.session.readChanged(changes);
    return `Undone: ${undone}`;
  }

  private async save(slot: number): Promise<string> {
    await this.session.requireSlot(slot, "Nothing was saved.");
    // With no slot named, a load that slips in now cannot put one preset over another.
    this.savedIn = (await save(this.context, undefined, { yes: true })).slot;
    this.isUnsaved = false;
    return `Saved in slot ${this.savedIn}.`;
  }
}
