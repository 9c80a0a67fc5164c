import { LONGEST_BACKOFF_MS } from "../../queue/claim.ts";
import type { EntryResult } from "../../queue/commit.ts";
import type { ErrorCause } from "../../queue/counters.ts";
import type { StreamEntry } from "../../queue/entries.ts";
import type { WorkerSettings } from "../settings.ts";
import type { RunTotals } from "../totals.ts";
import { type FinishedJob, isFinished, type Job, type JobState, photoOf } from "./job.ts";
import type { JobLog } from "./job-log.ts";

const BACKOFF_FACTOR = 4;

const sizeOf = (job: Job) => photoOf(job)?.size ?? 0;

/** One consumer's jobs. Every change of a job's state goes through here. */
export class JobTable {
  /** The jobs that are not finished. */
  readonly load = { count: 0, bytes: 0 };
  /** In the order that they finished. */
  private readonly finished: FinishedJob[] = [];
  private readonly jobs = new Map<string, Job>();
  /** Redis's clock less our monotonic one. */
  private clockOffset = 0;

  constructor(
    private readonly settings: Pick<WorkerSettings, "maxRetries" | "retryDelayMs">,
    private readonly totals: RunTotals,
    private readonly log: JobLog,
  ) {}

  get size(): number {
    return this.jobs.size;
  }

  get hasFinished(): boolean {
    return this.finished.length > 0;
  }

  get(entryId: string): Job | undefined {
    return this.jobs.get(entryId);
  }

  all(): Job[] {
    return [...this.jobs.values()];
  }

  add<Entry extends StreamEntry>(entry: Entry, redisNow: number): Job<Entry> {
    const job: Job<Entry> = { entry, state: { name: "claimed" }, times: { claimed: redisNow } };
    this.clockOffset = redisNow - performance.now();
    this.jobs.set(entry.id, job);
    this.load.count++;
    this.load.bytes += sizeOf(job);
    this.log.write("step", "claimed", job, { entry_id: entry.id, lane: entry.isFresh ? "fast" : "slow" });
    return job;
  }

  /** `finished` is final, so a late answer cannot bring a job back. False if the job was finished. */
  moveTo(job: Job, state: Exclude<JobState, { name: "claimed" | "finished" }>): boolean {
    if (isFinished(job)) return false;
    if (job.state.name === "claimed") {
      job.times.locked = this.redisTime();
      this.log.write("step", "locked", job);
    }
    Object.assign(job, { state });
    return true;
  }

  finish(job: Job, result: EntryResult, cause?: ErrorCause): void {
    if (job.state.name === "finished") return;
    const sendingSince = job.state.name === "sending" ? job.state.since : performance.now();
    this.finished.push(Object.assign(job, { state: { name: "finished" as const, result, sendingSince } }));
    this.load.count--;
    this.load.bytes -= sizeOf(job);
    this.totals.jobFinished(sizeOf(job));
    if (cause) this.totals.errorMet(cause);
    if (result.kind !== "stored") return;
    job.times.stored = this.redisTime();
    if (!result.forgotten) this.log.write("step", "stored", job, { key: result.key, sha256: result.sha256 });
  }

  /** Finishes a job with a failure that is the photo's own. It backs off or, with no retry left, is a dead letter. */
  fail(job: Job, reason: string, cause: ErrorCause, failedAlone = false): void {
    if (isFinished(job)) return;
    const { maxRetries } = this.settings;
    const delayMs = this.backoffMs(job.entry.retries++);
    const { path, fingerprint } = photoOf(job) ?? job.entry.fields;
    if (job.entry.retries >= maxRetries) this.finish(job, { kind: "dead", reason, path, fingerprint }, cause);
    else this.finish(job, { kind: "failed", reason, delayMs, failedAlone }, cause);
  }

  /** Finishes a job so that it backs off, as after `earlierFailures`, but uses none of its retries. */
  defer(job: Job, reason: string, earlierFailures: number): void {
    this.finish(job, { kind: "waiting", reason, delayMs: this.backoffMs(earlierFailures) });
  }

  /** The next jobs to commit. They stay here until `remove`. */
  nextBatch(limit: number): FinishedJob[] {
    return this.finished.slice(0, limit);
  }

  /** The store could not make the batch's photos durable, so they must not be recorded as stored. */
  revokeStored(batch: FinishedJob[]): void {
    for (const { state } of batch) {
      if (state.result.kind === "stored")
        state.result = { kind: "waiting", reason: "the store could not make it durable" };
    }
  }

  remove(batch: FinishedJob[]): void {
    this.finished.splice(0, batch.length);
    for (const { entry } of batch) this.jobs.delete(entry.id);
  }

  private backoffMs(earlierFailures: number): number {
    return Math.min(this.settings.retryDelayMs * BACKOFF_FACTOR ** earlierFailures, LONGEST_BACKOFF_MS);
  }

  private redisTime(): number {
    return Math.round(performance.now() + this.clockOffset);
  }
}
