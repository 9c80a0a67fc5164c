import { addAbortListener } from "node:events";
import type { ManifestKeeper } from "../manifest/keeper.ts";
import { isOutage, type StallGuard, Stopped } from "../stores/stall.ts";
import { isStoreError } from "../stores/store.ts";
import type { Log } from "./settings.ts";

/** How long the manifest may hold up a worker that has been told to stop. */
const GRACE_MS = 2000;

/** A store that fails `writing` fails no sync: the photos are stored, and Redis keeps their records for the next run. */
export async function logStoreError(log: Log, stop: AbortSignal, writing: Promise<void>): Promise<void> {
  try {
    await writing;
  } catch (error) {
    if (!isStoreError(error)) throw error;
    log(stop.aborted || isOutage(error) ? "info" : "warning", "manifest_not_written", {
      reason: error.message,
    });
  }
}

/** Brings the manifest up to date. If that outlasts a stop, it ends every request to the store. */
export async function updateManifest(
  { manifest, guard, log }: { manifest: ManifestKeeper; guard: StallGuard; log: Log },
  stop: AbortSignal,
): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const listener = addAbortListener(stop, () => {
    timer = setTimeout(() => guard.abort(new Stopped()), GRACE_MS).unref();
  });
  try {
    await logStoreError(log, stop, manifest.update(stop));
  } catch (error) {
    if (!(error instanceof Stopped)) throw error;
    log("info", "manifest_not_written", { reason: "The worker was stopped." });
  } finally {
    listener[Symbol.dispose]();
    clearTimeout(timer);
  }
}
