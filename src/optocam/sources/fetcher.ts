// One look at the camera, and the fetching of what is new. A photo is checked, then made durable, then recorded.
import { rmSync } from "node:fs";
import { join } from "node:path";
import pMap from "p-map";
import { withLock } from "../local/lock.ts";
import type { PhotoFilter } from "../photos/filter.ts";
import { completenessOf } from "../photos/reading.ts";
import { Photo, pathBelow } from "../photos/scan.ts";
import { disk } from "../stores/directory/disk.ts";
import { chooseFiles } from "./choose.ts";
import { download, partPath } from "./download.ts";
import { cannotWrite, hasLookalike, holdsDurably, PhotoFailed, placePhoto, removeParts } from "./folder.ts";
import { FetchRecord, readFetchState, versionOf, writeFetchState } from "./record.ts";
import type { Listing, RemoteFile, SourceConnection } from "./source.ts";

/** Requests sent ahead, to cover round trips and our own fsyncs. The camera still reads one file at a time. */
const AHEAD = 8;
/** The first mismatch may come from an old part, and the second from a file that changed under the read. */
const MOST_MISMATCHES = 3;
/** How long `work` leaves a failed photo alone. */
const RETRY_MS = 10 * 60_000;
/** Long enough to settle a race between two runs that start together. */
const LOCK_WAIT_MS = 60;

type FetchLog = (
  level: "step" | "info" | "warning",
  event: string,
  fields: Record<string, string | number | boolean | undefined>,
) => void;

export interface FetchSettings {
  /** A real path. */
  folder: string;
  filter: PhotoFilter;
  /** Any text that changes when the filter does. */
  patterns: string;
  settleMs: number;
  log: FetchLog;
}

/** What one look works with. */
interface Look {
  connection: SourceConnection;
  record: FetchRecord;
  /** The camera's clock, in seconds. */
  now: number;
  /** As in `FetchState`. */
  unfinished: Map<string, number>;
  needsAnotherLook: boolean;
}

export class Fetcher {
  /** Of the whole run. */
  readonly totals = { fetched: 0, bytes: 0 };
  /** Of the last look. */
  left = { waiting: 0, failed: 0, skipped: 0 };
  private movedAt = Number.NEGATIVE_INFINITY;
  private readonly mismatches = new Map<string, number>();
  private readonly failedAt = new Map<string, number>();

  constructor(readonly settings: FetchSettings) {}

  get msSinceProgress(): number {
    return performance.now() - this.movedAt;
  }

  async fetchNew(connection: SourceConnection): Promise<void> {
    const { folder, patterns } = this.settings;
    const { caughtUp } = readFetchState(folder);
    const knownDigest = caughtUp?.patterns === patterns ? caughtUp.digest : undefined;
    const listing = await connection.list(knownDigest);
    this.left = { waiting: 0, failed: 0, skipped: 0 };
    // The lock is a file. Taking it at every look would keep an idle disk awake.
    if (listing.digest === knownDigest) return;
    return withLock(`fetching into ${folder}`, LOCK_WAIT_MS, () =>
      this.fetchListed(connection, listing).catch((error) => {
        throw (error as NodeJS.ErrnoException).syscall ? cannotWrite(folder, error) : error;
      }),
    );
  }

  private async fetchListed(
    connection: SourceConnection,
    { digest, now, files, problems }: Listing,
  ): Promise<void> {
    const { folder, filter, patterns } = this.settings;
    const state = readFetchState(folder);
    const record = new FetchRecord(folder);
    const { wanted, skipped } = chooseFiles(files, filter, record);
    Object.assign(this.left, { waiting: wanted.length, skipped });
    for (const problem of problems) this.fail(problem, "the camera's folder", problem);
    const versions = new Set(wanted.map(versionOf));
    const unfinished = new Map(Object.entries(state.unfinished ?? {}).filter(([key]) => versions.has(key)));
    const look = { connection, record, now, unfinished, needsAnotherLook: false };
    removeParts(folder, new Set(wanted.map((file) => partPath(folder, connection, file))));

    // After a fault, photos that have already arrived are still put in place before the lock is given up.
    const faults: unknown[] = [];
    const onFault = (fault: unknown) => {
      faults.push(fault);
      connection.close();
    };
    await pMap(wanted, (file) => (faults.length > 0 ? undefined : this.attempt(file, look).catch(onFault)), {
      concurrency: AHEAD,
    });
    const isDone = this.left.waiting + this.left.failed === 0;
    if (isDone) removeParts(folder);
    const caughtUp = isDone && !look.needsAnotherLook ? { digest, patterns } : undefined;
    const next = { caughtUp, unfinished: Object.fromEntries(unfinished) };
    if (JSON.stringify(next) !== JSON.stringify({ caughtUp: state.caughtUp, unfinished: state.unfinished }))
      writeFetchState(folder, next);
    if (faults.length > 0) throw faults[0];
  }

  private async attempt(file: RemoteFile, look: Look): Promise<void> {
    try {
      if (this.hasFailedLately(versionOf(file))) this.left.failed++;
      else if (!(await this.fetchFile(file, look))) return;
    } catch (error) {
      if (!(error instanceof PhotoFailed)) throw error;
      this.fail(versionOf(file), file.name, error.message);
    }
    this.left.waiting--;
  }

  /** False if the file has to wait. */
  private async fetchFile(file: RemoteFile, look: Look): Promise<boolean> {
    const { folder, log } = this.settings;
    const version = versionOf(file);
    const isSettled = this.isSettled(file, look);
    if (look.unfinished.has(version) && !isSettled) return false;
    const known = await this.hashIfKnown(file, look);
    const sha256 = known ?? (await this.downloadChecked(file, look));
    if (!sha256) return false;

    const part = partPath(folder, look.connection, file);
    if (known || look.record.hashesLike(file).includes(sha256)) rmSync(part, { force: true });
    else {
      const photo = new Photo(part, file.name, await disk.lstat(part));
      const completeness = completenessOf(photo, { mayBeGrowing: !isSettled });
      if (completeness !== "whole" && !isSettled) {
        look.unfinished.set(version, Date.now());
        log("step", "unfinished", { path: file.name });
        return false;
      }
      const { path, isNew } = await placePhoto(folder, part, file, sha256);
      if (isNew) {
        this.totals.fetched++;
        log("info", "fetched", { path: pathBelow(folder, path), bytes: file.size, sha256 });
        if (completeness === "short")
          log("warning", "damaged", {
            path: file.name,
            reason: "it ends early on the camera; kept as it is",
          });
      }
    }
    // Times are in whole seconds, so a file this new could change again and look the same. It is hashed once more.
    const isTooNew = file.ctime !== undefined && Math.abs(look.now - file.ctime) < 1;
    look.needsAnotherLook ||= isTooNew;
    await look.record.add(isTooNew ? { ...file, ctime: undefined } : file, sha256);
    look.unfinished.delete(version);
    return true;
  }

  /** Whether the camera has left the file alone for long enough. Its clock starts anew at each boot, so two looks count too. */
  private isSettled(file: RemoteFile, { now, unfinished }: Look): boolean {
    const watchedMs = Math.abs(Date.now() - (unfinished.get(versionOf(file)) ?? Date.now()));
    return Math.max((now - file.mtime) * 1000, watchedMs) >= this.settings.settleMs;
  }

  /** Spares the download of a photo that only has new times, or that was copied here by other means. */
  private async hashIfKnown(file: RemoteFile, { connection, record }: Look): Promise<string | undefined> {
    const { folder } = this.settings;
    const fetched = record.hashesLike(file);
    if (fetched.length === 0 && !hasLookalike(folder, file)) return undefined;
    const result = await connection.hash?.(file);
    const sha256 = result?.status === "sent" ? result.sha256 : undefined;
    if (!sha256) return undefined;
    const isKnown =
      fetched.includes(sha256) || (await holdsDurably(join(folder, file.name), file.size, sha256));
    return isKnown ? sha256 : undefined;
  }

  /** Gives the hash, or undefined if the file changed on the camera. */
  private async downloadChecked(file: RemoteFile, { connection }: Look): Promise<string | undefined> {
    const version = versionOf(file);
    for (;;) {
      const result = await download(this.settings.folder, connection, file, (bytes) => {
        this.totals.bytes += bytes;
        if (bytes > 0) this.movedAt = performance.now();
      });
      if (result.status !== "mismatch") return result.status === "whole" ? result.sha256 : undefined;
      this.settings.log("step", "hash_mismatch", { path: file.name });
      // Counted across connections, or a link that keeps dropping could repeat a bad photo without end.
      const count = (this.mismatches.get(version) ?? 0) + 1;
      this.mismatches.set(version, count);
      if (count >= MOST_MISMATCHES)
        throw new PhotoFailed("what arrives does not match the camera's own hash; its card may be failing");
    }
  }

  private hasFailedLately(key: string): boolean {
    return performance.now() - (this.failedAt.get(key) ?? Number.NEGATIVE_INFINITY) < RETRY_MS;
  }

  private fail(key: string, path: string, reason: string): void {
    this.left.failed++;
    if (this.hasFailedLately(key)) return;
    this.failedAt.set(key, performance.now());
    this.settings.log("warning", "fetch_failed", { path, reason });
  }
}
