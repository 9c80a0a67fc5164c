import type { ChalkInstance } from "chalk";
import type { Ora } from "ora";
import { Failure, OUTCOMES } from "../core/failure.ts";
import { type Paint, PLAIN } from "../core/paint.ts";
import { jsonLine, printable, withoutPasswords } from "../core/text.ts";
import { type TraceFields, traceLine } from "../core/trace.ts";
import { StandardStream } from "./streams.ts";

/** Renders a result for people. Text from a device, file or queue must go through `printable` first. */
export type Render = (paint: Paint) => string | Promise<string>;

export interface OutputOptions {
  json?: boolean;
  quiet?: boolean;
  trace?: boolean;
}

/** A command's output: results go to stdout, everything else to stderr. */
export class Output {
  readonly stdout = new StandardStream(1);
  readonly stderr = new StandardStream(2);
  options: OutputOptions = {};
  private spinner: Ora | undefined;

  constructor(private readonly tool: string) {}

  async paint(stream = this.stdout): Promise<Paint> {
    if (process.env.NO_COLOR || process.env.TERM === "dumb" || !stream.isTerminal) return PLAIN;
    return new (await import("chalk")).Chalk({ level: 1 }) satisfies ChalkInstance;
  }

  /** Prints the result of a command that succeeded. */
  async result(fields: object, render: Render): Promise<void> {
    this.stopProgress();
    if (this.options.json) this.json({ outcome: "ok", ...fields });
    else if (!this.options.quiet) await this.show(render);
  }

  /**
   * Prints a failure and sets the exit status. `render` prints details before the message.
   * A `routine` failure needs nobody's attention yet, so `--quiet` hides it.
   */
  async fail(
    error: unknown,
    { render, routine }: { render?: Render; routine?: boolean } = {},
  ): Promise<void> {
    const failure = Failure.from(error);
    const message = withoutPasswords(failure.message);
    const hint = failure.hint && withoutPasswords(failure.hint);
    this.stopProgress();
    process.exitCode = OUTCOMES[failure.outcome].exit;
    if (failure !== error && error instanceof Error) {
      this.trace("cli", { event: "crashed", stack: withoutPasswords(error.stack ?? "") });
    }
    if (this.options.json) return this.json({ ...failure.toJSON(), message, hint });
    if (routine && this.options.quiet) return;
    if (render) await this.show(render);
    const paint = await this.paint(this.stderr);
    this.toStderr(`${paint.red(`${this.tool}: ${failure.outcome}:`)} ${printable(message)}`);
    if (hint) this.toStderr(`  ${printable(hint)}`);
  }

  /** One JSON object on a line of its own. */
  json(value: object): void {
    this.line(jsonLine(value));
  }

  /** One line of a streamed result. */
  line(text: string): void {
    this.spinner?.clear();
    this.stdout.write(`${text}\n`);
  }

  /** Something worth knowing, unless `--quiet`. */
  note(text: string): void {
    if (!this.options.quiet) this.toStderr(printable(withoutPasswords(text)));
  }

  /** Something that needs a person. */
  warn(text: string): void {
    this.toStderr(`${this.tool}: ${printable(withoutPasswords(text))}`);
  }

  trace(layer: string, fields: TraceFields): void {
    if (this.options.trace) this.toStderr(traceLine(Date.now(), layer, fields));
  }

  /** Under `--trace`, a function that prints a ready-made trace line. */
  get onTrace(): ((line: string) => void) | undefined {
    return this.options.trace ? (line) => this.toStderr(printable(line)) : undefined;
  }

  /** Shows a spinner on a terminal until the result is printed. Gives a function that changes its text. */
  async progress(text: string): Promise<(text: string) => void> {
    if (!this.options.quiet && !this.options.json && this.stderr.columns) {
      const { default: ora } = await import("ora");
      const color = process.env.NO_COLOR ? false : "cyan";
      this.spinner ??= ora({
        text,
        color,
        stream: this.stderr.node(),
        discardStdin: false,
        hideCursor: false,
      }).start();
    }
    return (next) => {
      if (this.spinner) this.spinner.text = next;
    };
  }

  stopProgress(): void {
    this.spinner?.stop();
    this.spinner = undefined;
  }

  /** A finished line for stderr. Text from a device, file or queue must go through `printable` first. */
  toStderr(line: string): void {
    this.spinner?.clear();
    this.stderr.write(`${line}\n`);
  }

  private async show(render: Render): Promise<void> {
    const text = await render(await this.paint());
    if (text) this.line(text);
  }
}
