import { appendFileSync, renameSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { stateFolder } from "../../../core/settings.ts";
import { inheritOwner, makeFolder } from "../../../core/state-files.ts";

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

  add(line: string): void {
    this.unwritten += `${line}\n`;
    if (this.unwritten.length > FLUSH_AT_LENGTH) this.flush();
    else this.timer ??= setTimeout(() => this.flush(), FLUSH_AFTER_MS).unref();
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
