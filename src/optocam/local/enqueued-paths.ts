// What `enqueue` was given on this machine: the only places outside its folder that a worker may read.
import { basename, dirname, relative } from "node:path";
import { withLock } from "./lock.ts";
import { readState, writeState } from "./state.ts";

const readEnqueued = () => new Set(readState<{ paths: string[] }>("enqueued.json")?.paths);

export function recordEnqueuedPaths(paths: string[]): Promise<void> {
  return withLock("recording enqueued paths", 5000, () => {
    const before = readEnqueued();
    const after = new Set([...before, ...paths]);
    if (after.size > before.size) writeState("enqueued.json", { paths: [...after] });
  });
}

/** A worker asks about every entry, so the file is read again only for a path that is not found. */
let enqueued = new Set<string>();

function nameAmongEnqueued(path: string): string | undefined {
  if (enqueued.has(path)) return basename(path);
  for (let folder = dirname(path); ; folder = dirname(folder)) {
    if (enqueued.has(folder)) return relative(folder, path);
    if (folder === dirname(folder)) return undefined;
  }
}

/** The name in the store for a real path that `enqueue` was given, by itself or in a folder. */
export function enqueuedName(path: string): string | undefined {
  if (nameAmongEnqueued(path) === undefined) enqueued = readEnqueued();
  return nameAmongEnqueued(path);
}
