/**
 * optocam as a library, for a capture program that wants to hand over its photos itself.
 *
 * ```js
 * import { enqueue, Failure, sync } from "dspi-optocam/optocam";
 *
 * await enqueue("/home/pi/photos/Optocamzero_7.jpg");
 * try {
 *   const { uploaded, waiting } = await sync({ to: "/mnt/nas/photos" });
 * } catch (error) {
 *   // Out of range. Nothing is lost, and the next sync goes on from here.
 *   if (!(error instanceof Failure && error.outcome === "unreachable")) throw error;
 * }
 * ```
 *
 * Each call gives the object that its command prints with `--json`. See docs/optocam-library.md.
 */
import { Failure } from "../core/failure.ts";
import { enqueuePaths } from "./library/enqueue.ts";
import { syncFolder } from "./library/sync.ts";
import type * as Types from "./library/types.ts";
import { watchFolder } from "./library/work.ts";

export { Failure, type Outcome } from "../core/failure.ts";
export type * from "./library/types.ts";

const asFailure = (error: unknown) => Promise.reject(Failure.from(error));

/** Queues finished photos without sending them. A path may be a file, or a folder to scan. */
export function enqueue(
  paths: string | string[],
  options: Types.EnqueueOptions = {},
): Promise<Types.EnqueueResult> {
  return enqueuePaths([paths].flat(), options).catch(asFailure);
}

/** Scans the photo folder, takes over abandoned work, and stores every finished photo. */
export function sync(options: Types.SyncOptions = {}): Promise<Types.SyncResult> {
  return syncFolder(options).catch(asFailure);
}

/** Stores each photo as soon as it is finished, through any outage, until `signal` aborts. */
export function work(options: Types.WorkOptions): Promise<Types.WorkResult> {
  return watchFolder(options).catch(asFailure);
}
