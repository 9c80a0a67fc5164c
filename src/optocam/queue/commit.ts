// What a worker records: the result of each entry, and its own start and end.

import type { CameraReport } from "./camera-report.ts";
import type { CutOffs } from "./entries.ts";
import commitLua from "./lua/commit.lua";
import registerWorkerLua from "./lua/register-worker.lua";
import unregisterWorkerLua from "./lua/unregister-worker.lua";
import { script } from "./script.ts";

/** A photo that is durable in the store. */
export interface StoredRecord {
  key: string;
  sha256: string;
  size: number;
  /** The file that it was read from. */
  path?: string;
  fingerprint?: string;
  /** False if the store already held it. */
  written: boolean;
  damaged?: boolean;
  /** The date of a photo that has no file. Otherwise the fingerprint has it. */
  taken_at?: number | undefined;
  /** It was not sent, and need not be in the store: see `forgetPhoto`. */
  forgotten?: boolean;
}

export type EntryResult =
  | ({ kind: "stored" } & StoredRecord)
  /** There is nothing to send. */
  | { kind: "cleared"; reason: string }
  /**
   * Stays pending, for any worker to take after `delayMs`. With `folder`, only a worker of that folder.
   * With `moveToBack`, it goes to the end of the stream instead.
   */
  | { kind: "waiting"; reason: string; delayMs?: number; folder?: string; moveToBack?: boolean }
  | { kind: "failed"; reason: string; delayMs: number; failedAlone: boolean }
  | { kind: "dead"; reason: string; path?: string | undefined; fingerprint?: string | undefined };

export interface EntryCommit {
  id: string;
  image_id: string | undefined;
  path: string | undefined;
  version: number;
  retries: number;
  cutOffs?: CutOffs | undefined;
  /** For the history, on Redis's clock. */
  times: { claimed: number; locked?: number; stored?: number };
  result: EntryResult;
}

/** Increments for the `stats` hash. */
export type Counts = Record<string, number>;

interface Batch {
  consumer: string;
  items: EntryCommit[];
  counts: Counts;
  notify: boolean;
}

/** Commits a batch. An entry that has passed to another consumer is left to it; gives their IDs. */
export const commitEntries = script<Batch, string[]>(commitLua);

/** Records that a worker has started. Gives how much longer the store has asked to be left alone. */
export const registerWorker = script<
  { consumer: string; storeId: string; store: string; cacheMs: number },
  { pauseMs: number; backlog: number }
>(registerWorkerLua);

interface WorkerExit {
  consumer: string;
  counts: Counts;
  report: CameraReport;
  /** Why the store cannot be used. */
  storeError?: string | undefined;
  pauseMs?: number | undefined;
  /** The worker saw the store work, or had nothing left for it. */
  storeWorks: boolean;
}

/** Deleting a consumer discards its pending entries, so only one that has none is deleted. */
export const unregisterWorker = script<WorkerExit, { backlog: number; dead: number }>(unregisterWorkerLua);
