import { appendFileSync, renameSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Outcome } from "../../../core/failure.ts";
import { stateFolder } from "../../../core/settings.ts";
import { inheritOwner, makeFolder } from "../../../core/state-files.ts";
import { aroundFaults, faultIn } from "../fault-frames.ts";

/** Two files of this size are kept, for all of a user's devices together. */
const FILE_LIMIT = 4 << 20;
/** Shorter than a command's start-up, so that a `dspi trace` run straight after a request finds it. */
const FLUSH_AFTER_MS = 20;
const HEADER = "# dspi-trace 1\n";
const FLUSH_AT_LENGTH = 64 << 10;

/** The log's files, oldest first. */
export function traceLogFiles(): [older: string, newer: string] {
  const path = join(stateFolder("dspi"), "trace.log");
  return [`${path}.1`, path];
}

/** Trace lines on disk, so that a request can be looked at after its owner has gone. */
export class TraceLog {
  private unwritten = "";
  private timer: NodeJS.Timeout | undefined;
  private lastPollFailed = false;

  add(line: string): void {
    this.unwritten += `${line}\n`;
    if (this.unwritten.length > FLUSH_AT_LENGTH) this.flush();
    else this.timer ??= setTimeout(() => this.flush(), FLUSH_AFTER_MS).unref();
  }

  /** Polls would soon push all else out. So only those that met a fault are kept, and of an outage only the first. */
  addPoll(lines: string[], outcome: Outcome): void {
    if (outcome === "cancelled") return;
    const hasFailed = outcome !== "ok";
    if (hasFailed ? !this.lastPollFailed : lines.some(faultIn))
      for (const line of aroundFaults(lines, hasFailed)) this.add(line);
    this.lastPollFailed = hasFailed;
  }

  flush(): void {
    const text = this.unwritten;
    const [older, newer] = traceLogFiles();
    clearTimeout(this.timer);
    this.timer = undefined;
    this.unwritten = "";
    if (!text) return;
    try {
      const size = statSync(newer, { throwIfNoEntry: false })?.size;
      const isFull = size !== undefined && size + Buffer.byteLength(text) > FILE_LIMIT;
      if (size === undefined) makeFolder(dirname(newer));
      if (isFull) renameSync(newer, older);
      appendFileSync(newer, !size || isFull ? HEADER + text : text);
      if (size === undefined || isFull) inheritOwner(newer);
    } catch {
      // A full or read-only disk must not stop the device from being controlled.
    }
  }
}
