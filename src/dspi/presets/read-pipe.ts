// Reading a preset from stdin, a pipe or a terminal, whose writer may take any time.
import { constants, openSync, statSync } from "node:fs";
import { addAbortSignal, type Readable } from "node:stream";

import { errorCode } from "../../core/errno.ts";
import { Failure, messageOf } from "../../core/failure.ts";
import { readUpTo } from "../../core/read-start.ts";

export const STDIN = "-";

function kindOf(path: string) {
  try {
    return statSync(path);
  } catch {
    // The reader of plain files says what is wrong with the path.
    return undefined;
  }
}

/** A blocking read would hold up signals, and Node cannot even exit while one waits in its thread pool. */
function openStream(path: string): Readable | undefined {
  if (path === STDIN) return process.stdin;
  const stats = kindOf(path);
  if (!stats || stats.isFile() || stats.isDirectory()) return undefined;
  if (path === "/dev/stdin") return process.stdin;
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
  if (stats.isFIFO()) return new (process.getBuiltinModule("node:net").Socket)({ fd, writable: false });
  const tty = process.getBuiltinModule("node:tty");
  return tty.isatty(fd)
    ? new tty.ReadStream(fd)
    : process.getBuiltinModule("node:fs").createReadStream(path, { fd });
}

/**
 * Gives the bytes up to the end, or to just past `limit`. Gives nothing if `path` is a plain file.
 * `signal` ends the wait as `cancelled`.
 */
export async function readPipe(
  path: string,
  limit: number,
  signal?: AbortSignal,
): Promise<Buffer | undefined> {
  const name = path === STDIN ? "stdin" : path;

  try {
    const stream = openStream(path);
    if (!stream) return undefined;
    if (signal) addAbortSignal(signal, stream);
    return await readUpTo(stream, limit);
  } catch (error) {
    if (signal?.aborted)
      throw new Failure("cancelled", `Stopped while reading ${name}. Nothing was changed.`);
    throw new Failure("invalid", `Cannot read ${name} (${errorCode(error) ?? messageOf(error)}).`, {
      hint: "Save the preset to a file, and give its path.",
    });
  }
}
