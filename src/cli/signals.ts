import { Failure, OUTCOMES } from "./outcome.ts";

/** Aborts on the first Ctrl-C, SIGTERM or hang-up, so that work can finish. A second one ends the process. */
export function stopSignal(): AbortSignal {
  const stop = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(name, () => (stop.signal.aborted ? process.exit(OUTCOMES.cancelled.exit) : stop.abort()));
  }
  return stop.signal;
}

/** Resolves once `signal` has aborted. */
export const aborted = (signal: AbortSignal) =>
  new Promise<void>((resolve) =>
    signal.aborted ? resolve() : signal.addEventListener("abort", () => resolve(), { once: true }),
  );

/** For work that is safe to leave at any point: a stop signal ends it as `cancelled`, like any other failure. */
export function unlessStopped<T>(message: string, work: (stop: AbortSignal) => Promise<T>): Promise<T> {
  const stop = stopSignal();
  return new Promise((resolve, reject) => {
    stop.addEventListener("abort", () => reject(new Failure("cancelled", message)));
    work(stop).then(resolve, reject);
  });
}
