import { Failure } from "../../core/failure.ts";
import { retry } from "../../core/wait.ts";
import { RedisFault } from "../queue/redis/connection.ts";
import { StoreFault } from "../stores/store.ts";
import { FolderWatch } from "./intake/watch.ts";
import { runSession, type WorkerContext } from "./run-session.ts";

const BACKOFF = { retries: Number.POSITIVE_INFINITY, minTimeout: 200, maxTimeout: 15_000, randomize: true };
/** A session that lasts this long, or stores a photo, starts the backoff afresh. */
const HEALTHY_MS = 60_000;

const isOutage = (error: unknown): error is Failure =>
  error instanceof Failure && error.outcome === "unreachable";

/** Runs one session after another, through any outage, until `stop`. */
export async function workUntil(stop: AbortSignal, context: WorkerContext, rescanMs: number): Promise<void> {
  const { totals, log } = context;
  let waitsForLink = false;
  let lastReason: string | undefined;

  async function attempt(): Promise<void> {
    const began = performance.now();
    const before = totals.counts.uploaded;
    try {
      await runSession(context, {
        isEndless: true,
        waitsForLink,
        begin(session) {
          session.stopOn(stop);
          if (!stop.aborted) new FolderWatch(context, session, rescanMs).start();
        },
      });
    } catch (error) {
      if (!isOutage(error)) throw error;
      const wasHealthy = totals.counts.uploaded > before || performance.now() - began > HEALTHY_MS;
      if (error instanceof RedisFault) totals.errorMet("redis");
      context.notifier?.noteOutage(error);
      const isRepeat = !wasHealthy && error.message === lastReason;
      log(isRepeat ? "step" : "warning", "outage", { reason: error.message, hint: error.hint });
      lastReason = error.message;
      waitsForLink = error instanceof StoreFault && error.isLinkFault;
      if (!wasHealthy) throw error;
    }
  }

  while (!stop.aborted) {
    await retry(attempt, { ...BACKOFF, signal: stop, shouldRetry: ({ error }) => isOutage(error) }).catch(
      (error) => {
        if (!stop.aborted) throw error;
      },
    );
  }
}
