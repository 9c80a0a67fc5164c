// Why each pending entry is not done yet.
import { goneChecker } from "../local/camera.ts";
import type { CameraQueue } from "../queue/fleet.ts";
import { STUCK_MS } from "../queue/health.ts";
import { lockTimes } from "../queue/locks.ts";
import { type PendingEntry, type PendingFilter, pendingEntries } from "../queue/pending.ts";
import { labelOf } from "./cameras.ts";

type FormatDuration = (ms: number) => string;

/** What is the matter with an entry, and the command that mends it. */
function diagnose(entry: PendingEntry, isGone: boolean, lockMs: number, span: FormatDuration) {
  const reclaim = entry.idleMs >= STUCK_MS ? "optocam reclaim" : "optocam reclaim --min-idle 0";
  const { reason = "", dueInMs } = entry;
  if (entry.isDeleted)
    return {
      state: "stuck",
      reason: "it was deleted from the stream, but never acknowledged",
      mend: reclaim,
    };
  if (lockMs === -1)
    return { state: "stuck", reason: "its lock never expires", mend: `${reclaim} --break-locks` };
  if (dueInMs !== undefined) {
    const state = entry.retries > 0 ? "failing" : "waiting";
    if (dueInMs > 0) return { state, reason: `${reason}; next try in ${span(dueInMs)}`, mend: reclaim };
    return { state, reason, mend: "optocam sync" };
  }
  if (!isGone && entry.idleMs < STUCK_MS)
    return { state: "working", reason: "its consumer is working on it", mend: null };
  const lock = lockMs > 0 ? `; its lock expires in ${span(lockMs)}` : "";
  return {
    state: "stuck",
    reason: `its consumer has ${isGone ? "exited" : "gone silent"}${lock}`,
    mend: reclaim,
  };
}

export async function* diagnosePending(cameras: CameraQueue[], filter: PendingFilter, span: FormatDuration) {
  const isGone = goneChecker();
  for (const queue of cameras) {
    for await (const page of pendingEntries(queue, filter)) {
      const locks = await lockTimes(
        queue.redis,
        page.map(({ image_id = "" }) => image_id),
      );
      yield page.map((entry, at) => {
        const diagnosis = diagnose(entry, isGone(entry.consumer), locks[at] ?? -2, span);
        const { id, image_id = null, consumer, idleMs, retries, deliveries } = entry;
        const camera = labelOf(queue) || null;
        return {
          entry_id: id,
          image_id,
          camera,
          consumer,
          idle_ms: idleMs,
          retry_count: retries,
          deliveries,
          ...diagnosis,
        };
      });
    }
  }
}
