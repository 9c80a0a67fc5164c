// What has been fetched into a folder. It outlives the photos there, so a pruned one is not fetched again.
// It belongs to the folder and not to an address, since one camera has several. docs/optocam-fetching.md has the format.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { unless } from "../../core/errno.ts";
import { inState, readState, shortHash, statePath, writeState } from "../local/state.ts";
import { syncDirectory } from "../stores/directory/disk.ts";
import type { RemoteFile } from "./source.ts";

export interface FetchState {
  /** The last listing that left nothing to fetch, and the patterns that it was read with. */
  caughtUp?: { digest: string; patterns: string } | undefined;
  /** For each unfinished file, by `versionOf`, when it was first seen as it is now. */
  unfinished?: Record<string, number>;
}

type Entry = RemoteFile & { sha256: string };

const fileOf = (folder: string, name: string) => `fetched/${shortHash(folder)}/${name}`;

export const versionOf = ({ name, size, mtime, ctime }: RemoteFile) =>
  `${size}:${mtime}:${ctime ?? ""}:${name}`;

export const hasFetchedInto = (folder: string) => existsSync(statePath(fileOf(folder, "state.json")));

export const readFetchState = (folder: string) => readState<FetchState>(fileOf(folder, "state.json")) ?? {};

export const writeFetchState = (folder: string, { caughtUp, unfinished }: FetchState) =>
  writeState(fileOf(folder, "state.json"), { folder, caughtUp, unfinished });

/** A line that a power cut left short only means that its photo is compared again. */
function parseEntry(line: string): Entry | undefined {
  try {
    return line ? JSON.parse(line) : undefined;
  } catch {
    return undefined;
  }
}

export class FetchRecord {
  private readonly path: string;
  private readonly byName = new Map<string, Entry[]>();
  private endsInMidLine: boolean;

  constructor(private readonly folder: string) {
    this.path = statePath(fileOf(folder, "photos.jsonl"));
    const text = inState(this.path, () => unless(["ENOENT"], () => readFileSync(this.path, "utf8"))) ?? "";
    this.endsInMidLine = text !== "" && !text.endsWith("\n");
    for (const line of text.split("\n")) {
      const entry = parseEntry(line);
      if (entry) this.remember(entry);
    }
  }

  /** Whether this very file was fetched, as far as a listing can tell. */
  has({ name, size, mtime, ctime }: RemoteFile): boolean {
    return this.entries(name).some(
      (entry) =>
        entry.size === size && entry.mtime === mtime && (ctime === undefined || entry.ctime === ctime),
    );
  }

  /** The hashes of the photos of this name and size that were fetched. */
  hashesLike({ name, size }: RemoteFile): string[] {
    return this.entries(name).flatMap((entry) => (entry.size === size ? entry.sha256 : []));
  }

  /** Call only once the photo is safe on disk. */
  async add({ name, size, mtime, ctime }: RemoteFile, sha256: string): Promise<void> {
    const entry = { name, size, mtime, ctime, sha256 };
    const isFirst = this.byName.size === 0;
    if (isFirst && !hasFetchedInto(this.folder)) writeFetchState(this.folder, {});
    const line = `${this.endsInMidLine ? "\n" : ""}${JSON.stringify(entry)}\n`;
    inState(this.path, () => appendFileSync(this.path, line, { flush: true }));
    this.endsInMidLine = false;
    this.remember(entry);
    if (isFirst) await syncDirectory(dirname(this.path));
  }

  private entries(name: string): Entry[] {
    return this.byName.get(name) ?? [];
  }

  private remember(entry: Entry): void {
    this.byName.set(entry.name, [...this.entries(entry.name), entry]);
  }
}
