import { appendFileSync, closeSync, openSync } from "node:fs";
import { Failure, messageOf } from "../../cli/outcome.ts";
import { jsonLine } from "../../cli/text.ts";
import type { Shot } from "./tally.ts";

const WRITE_AT_LENGTH = 65_536;

/** One JSON line for each request. */
export class ShotLog {
  private readonly fd: number;
  private unwritten = "";

  constructor(private readonly path: string) {
    this.fd = this.attempt(() => openSync(path, "w"));
  }

  readonly add = ({ id, asked, start, end, outcome, mismatched, message }: Shot): void => {
    const [from, to] = [start, end].map((time) => new Date(time).toISOString());
    this.unwritten += `${jsonLine({ request_id: id, preset: asked, start: from, end: to, outcome, mismatched, message })}\n`;
    if (this.unwritten.length > WRITE_AT_LENGTH) this.write();
  };

  close(): void {
    this.write();
    closeSync(this.fd);
  }

  private write(): void {
    const text = this.unwritten;
    this.unwritten = "";
    this.attempt(() => appendFileSync(this.fd, text));
  }

  private attempt<T>(step: () => T): T {
    try {
      return step();
    } catch (error) {
      throw new Failure("invalid", `Cannot write the log ${this.path}: ${messageOf(error)}`, {
        hint: "Choose another --log.",
      });
    }
  }
}
