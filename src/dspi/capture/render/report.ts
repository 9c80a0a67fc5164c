// How sniff and decode print: the frames that pass the filters, then the summary.
import type { Output } from "../../../cli/output.ts";

import { Failure } from "../../../core/failure.ts";
import type { Paint } from "../../../core/paint.ts";
import { jsonLine, plural } from "../../../core/text.ts";

import type { Observation, ObservationSink } from "../analyse/analyser.ts";
import { TrafficSummary } from "../analyse/summary.ts";
import { type GapFinding, preciseIso } from "../traffic.ts";
import { commandIn, observationJson, observationText } from "./render.ts";

export interface ReportOptions {
  id?: string[];
  command?: string[];
  faults?: boolean;
  count?: number;
  summary?: boolean;
  hex: boolean;
  check?: boolean;
}

/** Filters and prints observations. Lines gather until `flush`, so that many leave in one write. */
export class Report implements ObservationSink {
  readonly summary = new TrafficSummary();
  /** While true, lines are counted as missed and not printed. */
  isBehind = false;
  private shown = 0;
  private unprinted = 0;
  private text = "";
  private readonly isSilent: boolean;

  constructor(
    private readonly io: Output,
    private readonly paint: Paint,
    private readonly options: ReportOptions,
  ) {
    this.isSilent = Boolean(options.summary || io.options.quiet);
  }

  /** True once --count is reached. */
  get isComplete(): boolean {
    return this.shown === this.options.count;
  }

  /** What --check fails with, if anything is wrong. */
  get failure(): Failure | undefined {
    const { summary } = this;
    if (summary.faults === 0) return undefined;
    return new Failure("failed", `The traffic has ${plural(summary.faults, "fault")}.`, {
      fields: summary.toJSON(),
    });
  }

  observe(seen: Observation): void {
    if (this.isComplete) return;
    this.summary.add(seen);
    if (!this.isWanted(seen)) return;
    this.shown++;
    if (this.isSilent) return;
    if (this.isBehind) this.unprinted++;
    else if (this.io.options.json) this.text += `${jsonLine(observationJson(seen))}\n`;
    else this.text += `${observationText(this.paint, seen, this.options)}\n`;
  }

  gap(missed: number, time: number | undefined, finding?: GapFinding): void {
    this.summary.missed += missed;
    if (finding && !this.isComplete) this.summary.count(finding);
    if (this.isSilent || this.isComplete) return;
    const ts = time === undefined ? undefined : preciseIso(time);
    const words =
      missed > 0
        ? `Missed ${missed} here: the reader was too slow.`
        : `${finding ? "The link to the device dropped. " : ""}Traffic may be missing here.`;
    this.text += `${this.io.options.json ? jsonLine({ ts, kind: "gap", missed, finding }) : this.paint.yellow(words)}\n`;
  }

  flush(): void {
    if (this.unprinted > 0 && !this.isBehind) {
      this.gap(this.unprinted, undefined);
      this.unprinted = 0;
    }
    if (this.text) this.io.stdout.write(this.text);
    this.text = "";
  }

  /** Prints the summary. In a JSON stream of frames it goes to stderr, so that stdout has one shape. */
  async finish(): Promise<void> {
    const { io, summary, options } = this;
    this.isBehind = false;
    this.flush();
    const render = (paint: Paint) => `${this.shown > 0 && !this.isSilent ? "\n" : ""}${summary.text(paint)}`;
    if (options.check && this.failure) await io.fail(this.failure, { render });
    else if (!io.options.json || options.summary) await io.result(summary.toJSON(), render);
    else io.note(jsonLine({ outcome: "ok", ...summary.toJSON() }));
  }

  private isWanted(seen: Observation): boolean {
    const { id, command, faults } = this.options;
    if (faults && !seen.finding) return false;
    // The requests of a burst are ID-1, ID-2 and so on.
    if (id && !id.some((wanted) => seen.id === wanted || seen.id?.startsWith(`${wanted}-`))) return false;
    return !command || command.includes(commandIn(seen) ?? "");
  }
}
