import { Failure } from "../../core/failure.ts";
import { goneChecker } from "../local/camera.ts";
import { type CameraQueue, consumers } from "../queue/fleet.ts";
import { breakLocks } from "../queue/locks.ts";
import { pendingEntries, reclaimEntries, removeIdleConsumers } from "../queue/pending.ts";
import { labelOf, pagesOfEach } from "./cameras.ts";
import { possibleImageIds } from "./find-image.ts";

export interface ReclaimRequest {
  /** Entries or images, as a person names them. None means all. */
  ids: string[];
  consumer: string | undefined;
  minIdleMs: number;
  /** How long a consumer that owns nothing must have been idle to be removed. */
  consumerIdleMs: number;
  dryRun: boolean;
  breakLocks: boolean;
}

export interface ReclaimTotals {
  /** Pending entries that someone deleted from the stream: nothing is left of them to put back. */
  cleared: number;
  consumersRemoved: number;
}

/** Puts stuck entries back in the queue and gives them, a page at a time. Counts all else in `totals`. */
export async function* reclaim(cameras: CameraQueue[], request: ReclaimRequest, totals: ReclaimTotals) {
  const { ids, consumer, minIdleMs, dryRun } = request;
  const isGone = goneChecker();
  let hasFound = false;
  async function* reclaimFrom(queue: CameraQueue) {
    const named = ids.length > 0 ? ids.flatMap((id) => possibleImageIds(queue, id)) : undefined;
    const filter = { minIdleMs, consumer, ids: named };
    for await (const page of (dryRun ? pendingEntries : reclaimEntries)(queue, filter)) {
      hasFound ||= page.length > 0;
      const imageIds = page.flatMap(({ image_id }) => image_id ?? []);
      if (request.breakLocks && !dryRun) await breakLocks(queue, imageIds);
      const requeued = page.filter(({ isDeleted }) => !isDeleted);
      totals.cleared += page.length - requeued.length;
      yield requeued.map((entry) => ({
        entry_id: entry.id,
        image_id: entry.image_id ?? null,
        camera: labelOf(queue) || null,
        consumer: entry.consumer,
        idle_ms: entry.idleMs,
        retry_count: entry.retries,
      }));
    }
    const gone = (await consumers(queue)).filter(isGone);
    const removed = await removeIdleConsumers(queue, { minIdleMs: request.consumerIdleMs, gone, dryRun });
    totals.consumersRemoved += removed.length;
  }
  for await (const { page } of pagesOfEach(cameras, reclaimFrom)) yield page;
  if (ids.length > 0 && !hasFound)
    throw new Failure("invalid", `Nothing pending matches ${ids.join(", ")}.`, {
      hint: "See: optocam pending",
    });
}
