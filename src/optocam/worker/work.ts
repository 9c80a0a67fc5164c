import pRetry from "p-retry";
import { Failure } from "../../core/failure.ts";
import { count } from "../queue/counters.ts";
import { RedisFault } from "../queue/redis/connection.ts";
import { FolderWatch } from "./intake/watch.ts";
import { runSession, type WorkerContext } from "./run-session.ts";
import type { WorkerSession } from "./session.ts";

const BACKOFF = { retries: Number.POSITIVE_INFINITY, minTimeout: 200, maxTimeout: 15_000, randomize: true };
/** A session that lasts this long, or stores a photo, starts the backoff afresh. */
const SOUND_MS = 60_000;

const isOutage = (error: unknown): error is Failure =>
  error instanceof Failure && error.outcome === "unreachable";

/** Runs one session after another, through any outage, until `stop`. */
export async function workUntil(stop: AbortSignal, place: WorkerContext, rescanMs: number): Promise<void> {
  const { tally, log } = place;
  let session: WorkerSession | undefined;
  let lastReason: string | undefined;
  stop.addEventListener("abort", () => session?.stop());

  async function attempt(): Promise<void> {
    const began = performance.now();
    const before = tally.uploaded;
    try {
      await runSession(place, true, (begun) => {
        session = begun;
        if (stop.aborted) begun.stop();
        else new FolderWatch(place, begun, rescanMs).start();
      });
    } catch (error) {
      if (!isOutage(error)) throw error;
      const wasSound = tally.uploaded > before || performance.now() - began > SOUND_MS;
      if (error instanceof RedisFault) count(place.owed, "errors_redis");
      const isRepeat = !wasSound && error.message === lastReason;
      log(isRepeat ? "step" : "warning", "outage", { reason: error.message, hint: error.hint });
      lastReason = error.message;
      if (!wasSound) throw error;
    }
  }

  while (!stop.aborted) {
    await pRetry(attempt, { ...BACKOFF, signal: stop, shouldRetry: ({ error }) => isOutage(error) }).catch(
      (error) => {
        if (!stop.aborted) throw error;
      },
    );
  }
}
