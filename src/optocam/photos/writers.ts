// Which files are open for writing. Only Linux tells, and only of the processes that this user may inspect.
import { constants, lstatSync, readdirSync, readlinkSync } from "node:fs";
import { unless } from "../../core/errno.ts";

const HIDDEN_OR_GONE = ["ENOENT", "EACCES", "EPERM", "ESRCH", "ENAMETOOLONG"];
/** One look at every process serves all the videos of a scan. */
const FRESH_MS = 1000;

let latest: { at: number; paths: Set<string> } | undefined;

const namesIn = (folder: string) => unless(HIDDEN_OR_GONE, () => readdirSync(folder)) ?? [];

function* pathsBeingWritten(): Generator<string> {
  for (const pid of namesIn("/proc").filter(Number)) {
    for (const fd of namesIn(`/proc/${pid}/fd`)) {
      // proc(5): the link's own mode says how the file was opened.
      const link = `/proc/${pid}/fd/${fd}`;
      const path = unless(
        HIDDEN_OR_GONE,
        () => lstatSync(link).mode & constants.S_IWUSR && readlinkSync(link),
      );
      if (path) yield path;
    }
  }
}

export function isOpenForWriting(path: string): boolean {
  if (!latest || performance.now() - latest.at > FRESH_MS)
    latest = { paths: new Set(pathsBeingWritten()), at: performance.now() };
  return latest.paths.has(path);
}
