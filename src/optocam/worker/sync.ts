import { setTimeout as sleep } from "node:timers/promises";
import { aborted } from "../../core/wait.ts";
import { noteCaughtUp } from "../local/folders.ts";
import { count } from "../queue/counters.ts";
import { RedisFault } from "../queue/redis/connection.ts";
import type { Fed } from "./intake/feeder.ts";
import { runSession, type WorkerContext } from "./run-session.ts";
import type { WorkerSession } from "./session.ts";

/** A Redis that restarts, fails over or is flushed under a sync gets this long after the last progress. */
const REJOIN_MS = 4000;

/**
 * Scans, takes over and drains. `deadline` ends the transfers but lets the scan finish, so that what is
 * left is counted; `stop` ends both.
 */
export async function syncOnce(place: WorkerContext, stop: AbortSignal, deadline: AbortSignal) {
  const { settings, tally, log } = place;
  // File times come from a coarser clock than ours.
  const began = new Date(Date.now() - 50);
  const ended = Promise.race([aborted(stop), aborted(deadline)]);
  let session: WorkerSession | undefined;
  for (;;) {
    let feeding: Promise<Fed | undefined> | undefined;
    try {
      const left = await runSession(place, false, (begun) => {
        session = begun;
        feeding = begun.intake.feedFolder(place.scanner, { signal: stop });
        void ended.then(() => begun.stop());
      });
      const { unfinished = 0, heldBack = 0 } = (await feeding) ?? {};
      const waiting =
        unfinished + heldBack + (session?.intake.unsettled ?? 0) + Math.max(0, left.backlog - tally.failed);
      if (waiting + tally.failed === 0 && !stop.aborted) noteCaughtUp(settings.folder, began);
      return { waiting, held_back: heldBack, dead_letters: left.dead, redis: left.redis, store: left.store };
    } catch (error) {
      const mayRejoin = session && performance.now() - tally.progress.movedAt < REJOIN_MS;
      if (!(error instanceof RedisFault) || !mayRejoin || stop.aborted || deadline.aborted) throw error;
      if (/^(OOM|NOPERM|WRONGTYPE)|ACL failure|user executing the script/.test(error.reply ?? ""))
        throw error;
      count(place.owed, "errors_redis");
      log("step", "rejoining", { reason: error.message });
      await sleep(200);
    }
  }
}
