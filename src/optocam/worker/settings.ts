// What a worker is given to run with.
import type { TraceFields } from "../../core/trace.ts";
import type { Camera } from "../local/camera.ts";
import type { CacheSettings } from "../queue/cache.ts";
import type { Lane } from "../queue/claim.ts";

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
  previews: boolean;
  notify: URL | undefined;
  /** Whether anyone reads the `step` events. There are several for each photo, so they are made only if so. */
  trace: boolean;
}

/** `step` shows only under `--trace`; `warning` needs a person. */
export type LogLevel = "step" | "info" | "warning";

export type Log = (level: LogLevel, event: string, fields?: TraceFields) => void;
