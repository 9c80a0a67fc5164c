// `--from`: fetching from a camera into the folder, before `sync` or beside `work`.
import { Failure } from "../../core/failure.ts";
import { settingsOf } from "../../core/settings.ts";
import { plural } from "../../core/text.ts";
import { loadFilter } from "../photos/filter.ts";
import { Fetcher } from "../sources/fetcher.ts";
import { prepareFolder } from "../sources/folder.ts";
import { openSource } from "../sources/open.ts";
import { fetchOnce, fetchUntil } from "../sources/run.ts";
import { needsPerson } from "../sources/source.ts";
import { commonSettings } from "./options.ts";
import type { SyncOptions, SyncResult, WorkerOptions, WorkOptions, WorkResult } from "./types.ts";

const NOTHING_STORED = { uploaded: 0, failed: 0, dead: 0, bytes: 0 };
const NOTHING_SYNCED: SyncResult = {
  ...{ outcome: "ok", queued: 0, ...NOTHING_STORED, already_stored: 0, skipped: 0, damaged: 0, ms: 0 },
  ...{ waiting: 0, held_back: 0, dead_letters: 0, redis: "", store: "" },
};

async function prepare(from: string, options: WorkerOptions) {
  const { folder, include, exclude, settleMs, log } = commonSettings(options);
  const env = settingsOf("optocam");
  const hasStore = (options.to ?? env.OPTOCAM_TO) !== undefined;
  if (!hasStore && (options.ping || options.notify))
    throw new Failure("invalid", "--ping and --notify report on storing, and no store was named.", {
      hint: "Give --to, or leave them out.",
    });
  const source = await openSource({ from, anyHostKey: options.anyHostKey ?? env.OPTOCAM_ANY_HOST_KEY });
  const fetcher = new Fetcher({
    folder: prepareFolder(folder),
    filter: await loadFilter({ include, exclude }),
    patterns: JSON.stringify([include, exclude]),
    settleMs,
    log,
  });
  return { source, fetcher, hasStore };
}

/** Fetches, and then runs `store` if a store is set, whatever became of the fetching. */
export async function fetchThenStore(
  from: string,
  options: SyncOptions,
  store: (options: SyncOptions, mayPing: () => boolean) => Promise<SyncResult>,
): Promise<SyncResult> {
  const began = performance.now();
  const elapsed = () => Math.round(performance.now() - began);
  const { source, fetcher, hasStore } = await prepare(from, options);
  const { signal: stop = new AbortController().signal, maxTime } = options;
  const timeUp = new AbortController();
  // Half of the time is kept for the store, which a large backlog on the camera would otherwise starve.
  const timer = maxTime ? setTimeout(() => timeUp.abort(), hasStore ? maxTime / 2 : maxTime) : undefined;
  const fault = await fetchOnce(source, fetcher, AbortSignal.any([stop, timeUp.signal])).catch(Failure.from);
  clearTimeout(timer);

  const { totals, left } = fetcher;
  const fetched = { from: source.label, fetched: totals.fetched, fetched_bytes: totals.bytes };
  const combine = (stored: Partial<SyncResult>) => ({
    ...stored,
    ...fetched,
    ms: elapsed(),
    waiting: (stored.waiting ?? 0) + left.waiting,
    failed: (stored.failed ?? 0) + left.failed,
  });
  let stored = NOTHING_SYNCED;
  try {
    if (hasStore && !stop.aborted)
      stored = await store(
        { ...options, maxTime: maxTime && Math.max(1, maxTime - elapsed()) },
        () => !needsPerson(fault) && left.failed === 0,
      );
  } catch (error) {
    // Only one failure can be the result, and the store's may be kept quiet.
    if (needsPerson(fault))
      fetcher.settings.log("warning", "cannot_fetch", { path: source.label, reason: fault.message });
    if (!(error instanceof Failure)) throw error;
    const { outcome, message, hint, cause, fields } = error;
    throw new Failure(outcome, message, { hint, cause, fields: combine(fields) });
  }

  const { outcome, ...fields } = { ...stored, ...combine(stored) };
  if (stop.aborted)
    throw new Failure("cancelled", "The sync was stopped.", {
      fields,
      hint: "Run it again to fetch the rest.",
    });
  if (left.failed > 0)
    throw new Failure("failed", `${plural(left.failed, "photo")} could not be fetched.`, {
      fields,
      hint: "The next syncs try again. To give a file up, name it in --exclude.",
    });
  if (fault) throw fault.with(fields);
  return { outcome, ...fields };
}

/** Fetches until the signal, while `store` runs beside it if a store is set. If either fails, both end. */
export async function fetchWhileStoring(
  from: string,
  options: WorkOptions,
  store: (options: WorkOptions, mayPing: () => boolean) => Promise<WorkResult>,
): Promise<WorkResult> {
  const { source, fetcher, hasStore } = await prepare(from, options);
  const ended = new AbortController();
  const end = () => ended.abort();
  const signal = AbortSignal.any([options.signal, ended.signal]);
  let isWell = false;
  const fetching = fetchUntil(source, fetcher, signal, (fault) => {
    isWell = !needsPerson(fault) && fetcher.left.failed === 0;
  }).finally(end);
  const storing = hasStore ? store({ ...options, signal }, () => isWell).finally(end) : undefined;
  await Promise.allSettled([fetching, storing]);
  await fetching;
  const result = {
    outcome: "ok",
    ...NOTHING_STORED,
    ...(await storing),
    fetched: fetcher.totals.fetched,
  } as const;
  if (!hasStore) fetcher.settings.log("info", "stopped", result);
  return result;
}
