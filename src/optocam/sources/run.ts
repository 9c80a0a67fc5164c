// Connecting and connecting again: once for `sync`, and without end for `work`.
import { Failure } from "../../core/failure.ts";
import { pause } from "../../core/wait.ts";
import type { Fetcher } from "./fetcher.ts";
import { CameraAway, needsPerson, type Source, type SourceConnection } from "./source.ts";

/** After a cut, a sync tries to connect again for this long from the last progress. */
const RECONNECT = { forMs: 4000, everyMs: 250 };
/** How long `work` pauses when the camera is away, and when something is wrong that only a person can mend. */
const AWAY_MS = 1000;
const FAULT_MS = 10_000;

/** Returns quietly if `stop` ends it. */
async function withConnection<T>(
  source: Source,
  stop: AbortSignal,
  use: (connection: SourceConnection) => Promise<T>,
): Promise<T | undefined> {
  let connection: SourceConnection | undefined;
  const close = () => connection?.close();
  stop.addEventListener("abort", close);
  try {
    connection = await source.connect(stop);
    return stop.aborted ? undefined : await use(connection);
  } catch (error) {
    if (stop.aborted) return undefined;
    throw error;
  } finally {
    stop.removeEventListener("abort", close);
    close();
  }
}

/** Fetches what is new, and goes on after a cut for as long as that brings something. */
export async function fetchOnce(source: Source, fetcher: Fetcher, stop: AbortSignal): Promise<void> {
  while (!stop.aborted) {
    try {
      return await withConnection(source, stop, (connection) => fetcher.fetchNew(connection));
    } catch (error) {
      if (!(error instanceof CameraAway) || fetcher.msSinceProgress > RECONNECT.forMs) throw error;
      fetcher.settings.log("step", "reconnecting", { reason: error.message });
      await pause(RECONNECT.everyMs, stop);
    }
  }
}

/** Fetches each new photo until `stop`. Each change in the camera's state is logged once. */
export async function fetchUntil(
  source: Source,
  fetcher: Fetcher,
  stop: AbortSignal,
  afterLook: (fault?: Failure) => void,
): Promise<void> {
  let lastState: string | undefined;
  const report = (state: string, ...line: Parameters<Fetcher["settings"]["log"]>) => {
    if (state !== lastState) fetcher.settings.log(...line);
    lastState = state;
  };
  async function keepLooking(connection: SourceConnection): Promise<void> {
    while (!stop.aborted) {
      await fetcher.fetchNew(connection);
      afterLook();
      report("found", "info", "camera_found", { from: source.label });
      // While a photo fails, each look brings the whole listing.
      await pause(fetcher.left.failed > 0 ? FAULT_MS : source.pollMs, stop);
    }
  }
  while (!stop.aborted) {
    try {
      await withConnection(source, stop, keepLooking);
    } catch (error) {
      if (!(error instanceof Failure) || error.outcome === "invalid") throw error;
      afterLook(error);
      const { message: reason, hint } = error;
      const isAway = error instanceof CameraAway;
      if (isAway) report("away", "info", "camera_away", { reason });
      else if (needsPerson(error)) report(reason, "warning", "cannot_fetch", { reason, hint });
      await pause(isAway ? AWAY_MS : FAULT_MS, stop);
    }
  }
}
