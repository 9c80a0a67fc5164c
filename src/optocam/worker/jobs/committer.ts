import { commitEntries, type EntryCommit } from "../../queue/commit.ts";
import { list, type Queue } from "../../queue/script.ts";
import type { WorkerSettings } from "../settings.ts";
import type { RunTotals } from "../totals.ts";
import type { Window } from "../window.ts";
import type { FinishedJob } from "./job.ts";
import type { JobLog } from "./job-log.ts";
import type { JobTable } from "./job-table.ts";
import type { Leases } from "./leases.ts";

/** Lua passes a batch's IDs to one command, and takes only so many arguments. */
const LARGEST_BATCH = 1000;

interface Parts {
  queue: Queue;
  consumer: string;
  settings: WorkerSettings;
  totals: RunTotals;
  jobs: JobTable;
  jobLog: JobLog;
  leases: Leases;
  redisWindow: Window;
}

/**
 * Commits the next batch of finished jobs, once `flush` has made its photos durable. Gives the batch, how many
 * of its entries left the stream, and the uploads that were waiting for its locks.
 */
export async function commitBatch(parts: Parts, flush: () => Promise<void>) {
  const { queue, consumer, settings, totals, jobs, jobLog, leases, redisWindow } = parts;
  const batch = jobs.nextBatch(Math.min(redisWindow.size, LARGEST_BATCH));
  try {
    if (batch.some(({ state }) => state.result.kind === "stored")) await flush();
  } catch (error) {
    jobs.revokeStored(batch);
    throw error;
  }
  const confirm = redisWindow.begin();
  const [lost, unblocked] = await Promise.all([
    commitEntries(queue, {
      consumer,
      items: batch.map(commitOf),
      counts: totals.takeIncrements(batch),
      notify: settings.notify !== undefined,
    }),
    leases.release(batch),
  ]);
  confirm(batch.length);
  jobs.remove(batch);
  for (const job of batch) {
    const isOurs = !list(lost).includes(job.entry.id);
    totals.jobCommitted(job.state.result, isOurs);
    jobLog.committed(job, isOurs);
  }
  const removed = batch.filter(({ state }) => !["waiting", "failed"].includes(state.result.kind)).length;
  return { batch, removed, unblocked };
}

function commitOf({ entry, times, state }: FinishedJob): EntryCommit {
  const { id, fields, version, retries, cutOffs } = entry;
  return {
    id,
    image_id: fields.image_id,
    path: fields.path,
    version,
    retries,
    cutOffs,
    times,
    result: state.result,
  };
}
