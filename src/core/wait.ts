// Waiting for something to happen: a condition, a step that may succeed next time, or an abort signal.
import { setTimeout as sleep } from "node:timers/promises";
import type { Options as RetryOptions } from "p-retry";
import { uptimeMs } from "./clock.ts";

export interface PollOptions {
  /** The pause between looks. Give a function for a pause that varies. */
  everyMs: number | (() => number);
  /** Without this, the poll has no deadline. */
  forMs?: number | undefined;
  /** Ends the poll at its next pause, as if the deadline had passed. */
  signal?: AbortSignal | undefined;
}

/**
 * Calls `look` until it gives something other than `undefined` or `false`, and returns that.
 * Returns `undefined` if the time runs out. An error from `look` ends the poll.
 *
 * The last look always begins after the deadline. A look that began earlier proves nothing: its answer may
 * have been slow, or this process paused, and the awaited thing may have happened meanwhile.
 */
export async function poll<T>(
  look: (isLastLook: boolean) => T | false | undefined | Promise<T | false | undefined>,
  { everyMs, forMs = Number.POSITIVE_INFINITY, signal }: PollOptions,
): Promise<T | undefined> {
  const deadline = uptimeMs() + forMs;
  for (;;) {
    const isLastLook = uptimeMs() >= deadline;
    const found = await look(isLastLook);
    if (found !== undefined && found !== false) return found;
    if (isLastLook) return undefined;
    await pause(typeof everyMs === "number" ? everyMs : everyMs(), signal);
    if (signal?.aborted) return undefined;
  }
}

/** Calls `step` again, after a growing pause, for as long as it throws. The options are those of p-retry. */
export async function retry<T>(step: (attempt: number) => T | Promise<T>, options: RetryOptions): Promise<T> {
  const { default: pRetry } = await import("p-retry");
  return pRetry(step, options);
}

/** Waits for `ms`, or until `signal` aborts. Never rejects. */
export const pause = (ms: number, signal?: AbortSignal) => sleep(ms, undefined, { signal }).catch(() => {});

/** Resolves once `signal` has aborted. */
export const aborted = (signal: AbortSignal) =>
  new Promise<void>((resolve) =>
    signal.aborted ? resolve() : signal.addEventListener("abort", () => resolve(), { once: true }),
  );
