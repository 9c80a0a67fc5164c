import { closeSync } from "node:fs";
import { isatty } from "node:tty";
import { unless } from "../core/errno.ts";
import { Failure, OUTCOMES } from "../core/failure.ts";

export const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** npx and timeout each send two signals for one request to stop. Those count as one. */
const SAME_REQUEST_SECONDS = 0.1;

/** As it exits, Node resets the terminals that it started with, and crashes if one has hung up and is still open. */
function closeHungUpAtExit(): void {
  const terminals = [0, 1, 2].filter((fd) => isatty(fd));
  process.once("exit", () => {
    for (const fd of terminals) if (!isatty(fd)) unless(["EBADF"], () => closeSync(fd));
  });
}

/**
 * Aborts on the first Ctrl-C, SIGTERM or hang-up, so that work can finish. A second Ctrl-C or SIGTERM ends the process.
 * A hang-up never does, since one closed terminal can be reported many times.
 */
export function stopSignal(endNow: () => void = () => process.exit(OUTCOMES.cancelled.exit)): AbortSignal {
  const stop = new AbortController();
  let firstAt: number | undefined;
  const receive = (name: NodeJS.Signals) => {
    firstAt ??= process.uptime();
    if (name !== "SIGHUP" && process.uptime() - firstAt > SAME_REQUEST_SECONDS) endNow();
    else stop.abort();
  };
  for (const name of STOP_SIGNALS) process.on(name, receive);
  closeHungUpAtExit();
  return stop.signal;
}

/** Runs work that is safe to abandon at any point. A stop signal makes it fail at once as `cancelled`. */
export function unlessStopped<T>(message: string, work: (stop: AbortSignal) => Promise<T>): Promise<T> {
  const stop = stopSignal();
  return new Promise((resolve, reject) => {
    stop.addEventListener("abort", () => reject(new Failure("cancelled", message)));
    work(stop).then(resolve, reject);
  });
}
