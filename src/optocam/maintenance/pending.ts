// Why each pending entry is not done yet.
import { goneChecker } from "../local/camera.ts";
import type { CutOffs } from "../queue/entries.ts";
import type { CameraQueue } from "../queue/fleet.ts";
import { STUCK_MS } from "../queue/health.ts";
import { lockTimes } from "../queue/locks.ts";
import { type PendingEntry, type PendingFilter, pendingEntries } from "../queue/pending.ts";
import { RESUMING_STORES } from "../stores/kinds.ts";
import { labelOf, pagesOfEach } from "./cameras.ts";

interface Format {
  span(ms: number): string;
  size(bytes: number): string;
}

function describeCutOffs({ count, sentBytes, size, resumedAt }: CutOffs, format: Format): string {
  const times = count === 1 ? "once" : `${count} times`;
  const next =
    resumedAt === undefined
      ? `it starts again each time (large files resume on ${RESUMING_STORES})`
      : "it resumes from what the store has kept";
  return `cut off ${times}, with up to ${format.size(sentBytes)} of ${format.size(size)} sent; ${next}`;
}

/** What is the matter with an entry, and the command that mends it. */
function diagnose(entry: PendingEntry, isGone: boolean, lockMs: number, format: Format) {
  const reclaim = entry.idleMs >= STUCK_MS ? "optocam reclaim" : "optocam reclaim --min-idle 0";
  const { span } = format;
  const { dueInMs, cutOffs } = entry;
  const reason = [
    entry.reason?.replace(/\.$/, cutOffs ? "" : "."),
    cutOffs && describeCutOffs(cutOffs, format),
  ]
    .filter(Boolean)
    .join("; ");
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

export async function* diagnosePending(cameras: CameraQueue[], filter: PendingFilter, format: Format) {
  const isGone = goneChecker();
  for await (const { queue, page } of pagesOfEach(cameras, (queue) => pendingEntries(queue, filter))) {
    const locks = await lockTimes(
      queue,
      page.map(({ image_id = "" }) => image_id),
    );
    yield page.map((entry, at) => {
      const diagnosis = diagnose(entry, isGone(entry.consumer), locks[at] ?? -2, format);
      const { id, image_id = null, consumer, idleMs, retries, deliveries, cutOffs } = entry;
      const camera = labelOf(queue) || null;
      return {
        entry_id: id,
        image_id,
        camera,
        consumer,
        idle_ms: idleMs,
        retry_count: retries,
        deliveries,
        ...(cutOffs && {
          cut_off: {
            count: cutOffs.count,
            sent_bytes: cutOffs.sentBytes,
            size: cutOffs.size,
            resumes: cutOffs.resumedAt !== undefined,
          },
        }),
        ...diagnosis,
      };
    });
  }
}
