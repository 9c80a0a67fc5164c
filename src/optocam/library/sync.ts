import { Failure } from "../../core/failure.ts";
import { plural } from "../../core/text.ts";
import { withLock } from "../local/lock.ts";
import { UNREADABLE_HINT } from "../photos/scan.ts";
import { syncOnce } from "../worker/sync.ts";
import { sourceOf } from "./options.ts";
import type { SyncOptions, SyncResult } from "./types.ts";
import { type CommandHooks, withWorkerContext } from "./worker-context.ts";

/** Long enough to settle a race between two syncs that start together. */
const LOCK_WAIT_MS = 60;

export async function syncFolder(options: SyncOptions, hooks: CommandHooks = {}): Promise<SyncResult> {
  const from = sourceOf(options);
  const store = (storing: SyncOptions, mayPing?: () => boolean) =>
    storeFolder(storing, { ...hooks, mayPing });
  return from === undefined
    ? store(options)
    : (await import("./fetch.ts")).fetchThenStore(from, options, store);
}

function storeFolder(options: SyncOptions, hooks: CommandHooks): Promise<SyncResult> {
  const began = performance.now();
  return withWorkerContext(options, hooks, async (context) => {
    const { totals, scanner, settings, notifier } = context;
    const never = new AbortController().signal;
    const { signal: stop = never, maxTime } = options;
    const deadline = maxTime ? AbortSignal.timeout(Math.ceil(maxTime)) : never;
    const counts = () => ({
      ...totals.counts,
      skipped: scanner.skipped,
      failed: totals.counts.failed + scanner.unreadable,
      ms: Math.round(performance.now() - began),
    });
    const left = await withLock(`syncing ${settings.folder}`, LOCK_WAIT_MS, () =>
      syncOnce(context, stop, deadline),
    ).catch(async (error) => {
      if (error instanceof Failure && error.outcome === "unreachable") await notifier?.afterOutage(error);
      throw error instanceof Failure ? error.with({ ...counts(), waiting: totals.remaining }) : error;
    });

    const fields = { ...counts(), ...left };
    if (stop.aborted)
      throw new Failure("cancelled", "The sync was stopped.", {
        fields,
        hint: "Run it again to store the rest.",
      });
    await notifier?.afterSync(fields.failed + fields.dead === 0);
    if (fields.failed + fields.dead === 0) return { outcome: "ok", ...fields };
    const retried =
      totals.counts.failed > 0 ? "The next syncs try again. See: optocam pending" : UNREADABLE_HINT;
    throw new Failure("failed", `${plural(fields.failed + fields.dead, "photo")} could not be stored.`, {
      fields,
      hint: fields.dead > 0 ? "See: optocam dead" : retried,
    });
  });
}
