import type { TraceFields } from "../../../core/trace.ts";
import type { Camera } from "../../local/camera.ts";
import type { Photo } from "../../photos/scan.ts";
import type { CacheSettings } from "../../queue/cache.ts";
import type { Lane } from "../../queue/claim.ts";
import type { EntryCommit, EntryResult } from "../../queue/commit.ts";
import type { StreamEntry } from "../../queue/entries.ts";

export interface WorkerSettings {
  camera: Camera;
  /** A real path. */
  folder: string;
  /** The start of each consumer name. */
  consumer: string;
  lane: Lane | undefined;
  concurrency: number;
  bytesPerSecond: number | undefined;
  maxBacklog: number;
  maxRetries: number;
  retryDelayMs: number;
  minIdleMs: number;
  settleMs: number;
  cache: CacheSettings;
  notify: URL | undefined;
  /** Without it, the log drops each `step`, so they need not be made. */
  trace: boolean;
}

/** `step` shows only under `--trace`; `warning` needs a person. */
export type LogLevel = "step" | "info" | "warning";

export type Log = (level: LogLevel, event: string, fields?: TraceFields) => void;

/** An entry in this worker's hands. */
export interface Job {
  entry: StreamEntry;
  times: EntryCommit["times"];
  /** Redis's clock less our monotonic one. */
  clockOffset: number;
  /** Set once the entry has proved to name a file that may be sent. */
  photo?: Photo;
  /** Of our entries for its image, this is the one that may hold the lock. */
  hasTurn?: boolean;
  startedAt?: number;
  /** How often the store faulted on it. */
  faults: number;
  /** The store failed it in a way that the photo may have caused. */
  isSuspect?: boolean;
  ending?: EntryResult;
}

export type Upload = Job & { photo: Photo };

export const imageOf = (job: Job) => job.entry.fields.image_id ?? "";

export const redisTime = (job: Job) => Math.round(performance.now() + job.clockOffset);

/** What a run has done so far. */
export class RunTotals {
  queued = 0;
  uploaded = 0;
  /** The store held these already. */
  already_stored = 0;
  damaged = 0;
  failed = 0;
  dead = 0;
  bytes = 0;
  /** For the progress bar. */
  readonly progress = { photos: 0, bytes: 0, photosDone: 0, bytesDone: 0, movedAt: performance.now() };
}
