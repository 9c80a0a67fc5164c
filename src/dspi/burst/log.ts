import { appendFileSync, closeSync, openSync } from "node:fs";
import { type BadOutcome, Failure, messageOf } from "../../core/failure.ts";
import { jsonLine } from "../../core/text.ts";
import type { RequestResult } from "./totals.ts";

const WRITE_AT_LENGTH = 65_536;

const cannotWrite = (outcome: BadOutcome, path: string, error: unknown) =>
  new Failure(outcome, `Cannot write the log ${path}: ${messageOf(error)}`, {
    hint: "Choose another --log.",
  });

/** One JSON line for each request. */
export class RequestLog {
  /** Kept for the end, so that a full disk does not break off a burst with requests still open. */
  failure: Failure | undefined;
  private readonly fd: number;
  private unwritten = "";

  constructor(private readonly path: string) {
    try {
      this.fd = openSync(path, "w");
    } catch (error) {
      throw cannotWrite("invalid", path, error);
    }
  }

  readonly add = ({ id, asked, start, end, outcome, mismatched, message }: RequestResult): void => {
    const [from, to] = [start, end].map((time) => new Date(time).toISOString());
    this.unwritten += `${jsonLine({ request_id: id, preset: asked, start: from, end: to, outcome, mismatched, message })}\n`;
    if (this.unwritten.length > WRITE_AT_LENGTH) this.write();
  };

  close(): void {
    this.write();
    closeSync(this.fd);
  }

  private write(): void {
    try {
      if (!this.failure) appendFileSync(this.fd, this.unwritten);
    } catch (error) {
      this.failure = cannotWrite("failed", this.path, error);
    }
    this.unwritten = "";
  }
}
