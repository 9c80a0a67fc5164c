import type { Define } from "../../cli/program.ts";
import { duration } from "../../cli/values.ts";
import { plural } from "../../core/text.ts";
import { goneChecker } from "../local/camera.ts";
import type { CameraQueue } from "../queue/fleet.ts";
import { addBacklogs, backlogOf, STUCK_MS } from "../queue/health.ts";
import { lockTimes } from "../queue/locks.ts";
import { type PendingEntry, type PendingFilter, pendingEntries } from "../queue/pending.ts";
import { type FleetOptions, forEachCamera, labelOf, openFleet, withFleet } from "./shared/cameras.ts";
import { span } from "./shared/format.ts";
import { printListing } from "./shared/listing.ts";

interface Options extends FleetOptions {
  consumer?: string;
  minIdle: number;
}

/** What is the matter with an entry, and the command that mends it. */
function diagnose(entry: PendingEntry, isGone: boolean, lockMs: number) {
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

async function* entriesOf(cameras: CameraQueue[], filter: PendingFilter, mends: Map<string, number>) {
  const isGone = goneChecker();
  for (const queue of cameras) {
    for await (const page of pendingEntries(queue, filter)) {
      const locks = await lockTimes(
        queue.redis,
        page.map(({ image_id = "" }) => image_id),
      );
      yield page.map((entry, at) => {
        const diagnosis = diagnose(entry, isGone(entry.consumer), locks[at] ?? -2);
        if (diagnosis.mend) mends.set(diagnosis.mend, (mends.get(diagnosis.mend) ?? 0) + 1);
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

export const define: Define = (command, io) => {
  withFleet(command)
    .description(
      "Show each entry that a consumer has taken and not finished: with whom, for how long, why, and which command mends it.",
    )
    .setting("--consumer <name>", "only this consumer's entries; worker-01 covers worker-01-…")
    .setting("--min-idle <duration>", "only entries that have been idle this long", {
      parse: duration(),
      fallback: "0s",
    })
    .example("optocam pending", "See what is stuck")
    .example(
      "optocam pending --redis redis://nas --camera garden --min-idle 5m",
      "One camera's, from another machine",
    )
    .action(async (options: Options) => {
      const { cameras, redis } = await openFleet(options, io);
      const backlog = addBacklogs(await forEachCamera(cameras, backlogOf));
      const mends = new Map<string, number>();
      // The full name is there for pipes and JSON.
      const brief = (name: string) =>
        io.stdout.columns ? name.replace(/-[0-9a-f]{8}-(\d+)-[0-9a-f]{6}-\d+$/, " pid $1") : name;
      await printListing(io, {
        key: "entries",
        pages: entriesOf(cameras, { minIdleMs: options.minIdle, consumer: options.consumer }, mends),
        head: ["IMAGE", "CONSUMER", "IDLE", "RETRIES", "STATE", "WHY"],
        row: (entry) => [
          entry.image_id ?? entry.entry_id,
          brief(entry.consumer),
          span(entry.idle_ms),
          entry.retry_count,
          entry.state,
          entry.reason,
        ],
        end: (count) => ({
          fields: { backlog: backlog.photos, unclaimed: backlog.photos - backlog.pending, redis },
          words: [
            `${count === 0 ? "Nothing is pending" : `${count} pending`}, of a backlog of ${backlog.photos} in ${redis}.`,
            ...[...mends].map(
              ([mend, entries]) => `To move ${plural(entries, "entry", "entries")} on: ${mend}`,
            ),
          ],
        }),
      });
    });
};
