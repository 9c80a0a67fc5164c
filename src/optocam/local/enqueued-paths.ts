// What `enqueue` was given on this machine: the only places outside its folder that a worker may read.
import { basename, dirname, relative } from "node:path";
import { withLock } from "./lock.ts";
import { readState, writeState } from "./state.ts";

const readGrants = () => new Set(readState<{ paths: string[] }>("enqueued.json")?.paths);

export function recordEnqueuedPaths(paths: string[]): Promise<void> {
  return withLock("recording enqueued paths", 5000, () => {
    const before = readGrants();
    const after = new Set([...before, ...paths]);
    if (after.size > before.size) writeState("enqueued.json", { paths: [...after] });
  });
}

let grants = new Set<string>();

function nameUnderGrants(path: string): string | undefined {
  if (grants.has(path)) return basename(path);
  for (let folder = dirname(path); ; folder = dirname(folder)) {
    if (grants.has(folder)) return relative(folder, path);
    if (folder === dirname(folder)) return undefined;
  }
}

/** The name in the store for a real path that `enqueue` was given, by itself or in a folder. */
export function enqueuedName(path: string): string | undefined {
  if (nameUnderGrants(path) === undefined) grants = readGrants();
  return nameUnderGrants(path);
}
