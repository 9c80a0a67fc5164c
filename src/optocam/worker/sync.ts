import { setTimeout as sleep } from "node:timers/promises";
import { noteCaughtUp } from "../local/folders.ts";
import { RedisFault } from "../queue/redis/connection.ts";
import type { FeedResult } from "./intake/feeder.ts";
import { runSession, type WorkerContext } from "./run-session.ts";
import type { WorkerSession } from "./session.ts";

/** A Redis that restarts, fails over or is flushed under a sync gets this long after the last progress. */
const REJOIN_MS = 4000;
/** Refusals that a new connection would meet again. */
const LASTING = /^(OOM|NOPERM|WRONGTYPE)|ACL failure|user executing the script/;

/**
 * Scans, takes over and drains. `deadline` ends the transfers but lets the scan finish, so that what is
 * left is counted; `stop` ends both.
 */
export async function syncOnce(context: WorkerContext, stop: AbortSignal, deadline: AbortSignal) {
  const { settings, totals, log } = context;
  // File times come from a coarser clock than ours.
  const began = new Date(Date.now() - 50);
  let session: WorkerSession | undefined;
  for (;;) {
    let feeding: Promise<FeedResult | undefined> | undefined;
    try {
      const left = await runSession(context, {
        isEndless: false,
        stop: AbortSignal.any([stop, deadline]),
        begin(begun) {
          session = begun;
          feeding = begun.intake.feedFolder(context.scanner, { signal: stop });
          begun.stopOn(stop);
          begun.stopOn(deadline);
        },
      });
      const { unfinished = 0, heldBack = 0 } = (await feeding) ?? {};
      const { failed } = totals.counts;
      const notQueued = unfinished + heldBack + (session?.intake.stillChanging ?? 0);
      const waiting = notQueued + Math.max(0, left.backlog - failed);
      if (waiting + failed === 0 && !stop.aborted) noteCaughtUp(settings.folder, began);
      return { waiting, held_back: heldBack, dead_letters: left.dead, redis: left.redis, store: left.store };
    } catch (error) {
      const mayRejoin = session && totals.msSinceProgress < REJOIN_MS && !stop.aborted && !deadline.aborted;
      if (!mayRejoin || !(error instanceof RedisFault) || LASTING.test(error.reply ?? "")) throw error;
      totals.errorMet("redis");
      log("step", "rejoining", { reason: error.message });
      await sleep(200);
    }
  }
}
