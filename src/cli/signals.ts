import { OUTCOMES } from "./outcome.ts";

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
