import type { Counts, EntryResult } from "../queue/commit.ts";
import { count, type ErrorCause, observe } from "../queue/counters.ts";
import { type FinishedJob, photoOf } from "./jobs/job.ts";

export interface Progress {
  photos: number;
  bytes: number;
  photosDone: number;
  bytesDone: number;
}

/** What a run has done so far. The rest of the worker reports events, and only this class counts them. */
export class RunTotals {
  private readonly totals = {
    queued: 0,
    uploaded: 0,
    already_stored: 0,
    damaged: 0,
    failed: 0,
    dead: 0,
    bytes: 0,
  };
  private readonly bar: Progress = { photos: 0, bytes: 0, photosDone: 0, bytesDone: 0 };
  /** Increments for the counters in Redis that have not been sent yet. */
  private unsent: Counts = {};
  private movedAt = performance.now();

  get counts(): Readonly<RunTotals["totals"]> {
    return this.totals;
  }

  get progress(): Readonly<Progress> {
    return this.bar;
  }

  get msSinceProgress(): number {
    return performance.now() - this.movedAt;
  }

  /** Photos that this run found in the queue, and has neither stored nor failed on. */
  get remaining(): number {
    const { uploaded, already_stored, failed, dead } = this.totals;
    return Math.max(0, this.bar.photos - uploaded - already_stored - failed - dead);
  }

  photoQueued(bytes: number, isNew: boolean): void {
    if (isNew) this.totals.queued++;
    this.bar.photos++;
    this.bar.bytes += bytes;
  }

  bytesSent(bytes: number): void {
    this.bar.bytesDone += bytes;
    this.movedAt = performance.now();
  }

  /** Takes a transfer's bytes off the bar: its photo counts whole once the job is finished. */
  transferEnded(bytesSent: number): void {
    this.bar.bytesDone -= bytesSent;
  }

  jobFinished(bytes: number): void {
    this.bar.photosDone++;
    this.bar.bytesDone += bytes;
  }

  errorMet(cause: ErrorCause): void {
    count(this.unsent, `errors_${cause}`);
  }

  /** Gives the increments to send to Redis, with those for a batch that is about to be committed. */
  takeIncrements(batch: FinishedJob[] = []): Counts {
    const increments = this.unsent;
    this.unsent = {};
    for (const job of batch) {
      const { result, sendingSince } = job.state;
      const photo = photoOf(job);
      if (result.kind === "dead") count(increments, "dead");
      if (result.kind !== "stored" || result.forgotten || !photo) continue;
      count(increments, result.written ? "uploaded" : "already_stored");
      if (result.written) count(increments, "bytes", result.size);
      observe(increments, "processing", performance.now() - sendingSince);
      observe(increments, "latency", Date.now() - photo.ctimeMs);
    }
    return increments;
  }

  /** `isOurs` is false if another consumer had taken the entry, and so decides what becomes of it. */
  jobCommitted(result: EntryResult, isOurs: boolean): void {
    const { totals } = this;
    this.movedAt = performance.now();
    if (isOurs && (result.kind === "failed" || result.kind === "dead")) totals[result.kind]++;
    if (result.kind !== "stored" || result.forgotten) return;
    totals[result.written ? "uploaded" : "already_stored"]++;
    if (result.written) totals.bytes += result.size;
    if (result.written && result.damaged) totals.damaged++;
  }
}
