// One consumer on one Redis connection. Claiming, locking, sending and committing all overlap: whenever
// anything has happened, `step` starts whatever can start. jobs/job.ts shows the states of each photo.
import { messageOf } from "../../core/failure.ts";
import type { ManifestKeeper } from "../manifest/keeper.ts";
import type { Readiness } from "../photos/finished.ts";
import { Unreadable } from "../photos/reading.ts";
import { photoAt } from "../photos/scan.ts";
import type { StreamEntry } from "../queue/entries.ts";
import { RedisFault } from "../queue/redis/connection.ts";
import { FADE_MS, Stalled, Stopped } from "../stores/stall.ts";
import { Intake } from "./intake/intake.ts";
import { type Capacity, Claimer, type ClaimResult } from "./jobs/claimer.ts";
import { commitBatch } from "./jobs/committer.ts";
import { type FinishedJob, isFinished, type Upload } from "./jobs/job.ts";
import { JobLog } from "./jobs/job-log.ts";
import { JobTable } from "./jobs/job-table.ts";
import { Leases } from "./jobs/leases.ts";
import { CHANGED, photoOfBadEntry, STILL_WRITING, validateEntry } from "./jobs/validate-entry.ts";
import type { Log } from "./settings.ts";
import { Tasks } from "./tasks.ts";
import { waitForStore } from "./transfer/store-check.ts";
import { Transfers } from "./transfer/transfers.ts";
import type { UploaderParts } from "./transfer/uploader.ts";
import { redisWindow } from "./window.ts";

/** Also how long finished jobs gather for a commit while other transfers run. */
const TICK_MS = 50;
const POLL_MS = 500;
/** Well inside the shortest sensible `--min-idle`. */
const HEARTBEAT_MS = 1000;
const IDLE_HEARTBEAT_MS = 5000;
/** How long transfers and a piece of the manifest get to finish once the session is told to stop. */
const GRACE_MS = 2000;

export interface SessionParts extends UploaderParts {
  manifest: ManifestKeeper;
  consumer: string;
  readiness: Readiness;
  log: Log;
  /** True for `work`, which waits for more photos where `sync` ends. */
  isEndless: boolean;
  /** An earlier session has reported the link down, so this one waits for it to come back. */
  waitsForLink: boolean;
  /** With `--previews`. Sends those of the claimed entries, and of fresh ones that still wait. */
  sendPreviews?: ((entryIds: string[], signal: AbortSignal) => Promise<void>) | undefined;
  /** Follows each commit, without holding up the next. */
  afterCommit(batch: FinishedJob[]): Promise<void>;
}

type SessionState =
  | { name: "running" }
  /** Takes no more work, and gives the transfers under way a moment to finish. */
  | { name: "stopping"; since: number }
  /** Has aborted its transfers, and commits what it can. */
  | { name: "failed"; error: unknown };

export class WorkerSession {
  readonly intake: Intake;
  readonly transfers: Transfers;
  readonly redisWindow = redisWindow();
  readonly tasks = new Tasks<
    "store check" | "claim" | "takeover" | "lock" | "commit" | "heartbeat" | "manifest"
  >(
    () => this.step(),
    (error) => this.fail(error),
  );
  private readonly jobLog: JobLog;
  private readonly jobs: JobTable;
  private readonly leases: Leases;
  private readonly claimer: Claimer;
  private readonly stopped = new AbortController();
  private readonly last = { poll: 0, heartbeat: performance.now(), commit: 0 };
  private state: SessionState = { name: "running" };
  private hasRemovedSinceTakeover = false;
  private hasCheckedStore = false;
  private end = () => {};

  constructor(private readonly parts: SessionParts) {
    const { queue, consumer, settings, totals, log } = parts;
    this.jobLog = new JobLog(log, consumer, settings.trace);
    this.jobs = new JobTable(settings, totals, this.jobLog);
    this.leases = new Leases(queue, consumer, settings.camera, this.jobs);
    this.claimer = new Claimer(parts);
    this.transfers = new Transfers({
      ...parts,
      jobs: this.jobs,
      onFileChanged: (job) => this.replaceChanged(job),
      onRoom: () => this.step(),
    });
    this.intake = new Intake({
      ...settings,
      ...parts,
      redisWindow: this.redisWindow,
      signal: this.signal,
      onQueued: () => {
        this.checkStore();
        this.transfers.order.searchAgain();
        if (!this.claimer.mayHaveFresh) queueMicrotask(() => this.step());
        this.claimer.expectMore();
        if (parts.sendPreviews) this.tasks.add(parts.sendPreviews([], this.signal));
      },
      onChange: () => this.step(),
      onFailure: (error) => this.fail(error),
    });
  }

  /** Aborts when the session takes no more work. */
  get signal(): AbortSignal {
    return this.stopped.signal;
  }

  private get windows(): Capacity {
    return { count: this.redisWindow.size, bytes: this.parts.storeWindow.size };
  }

  private get failure(): unknown {
    return this.state.name === "failed" ? this.state.error : undefined;
  }

  /** Works until stopped or, unless endless, until nothing more can move. Holds no entry afterwards. */
  async run(): Promise<void> {
    const timer = setInterval(() => this.tick(), TICK_MS);
    await new Promise<void>((resolve) => {
      this.end = resolve;
      this.step();
    });
    clearInterval(timer);
    this.parts.queue.redis.allowSilence(0);
    this.stopped.abort();
    if (this.failure) throw this.failure;
  }

  /** Runs `task` now and then at intervals, for as long as the session takes work. */
  repeat(everyMs: number, task: () => Promise<unknown>): void {
    if (this.signal.aborted) return;
    const timer = setInterval(() => this.tasks.add(task()), everyMs);
    this.signal.addEventListener("abort", () => clearInterval(timer));
    this.tasks.add(task());
  }

  /** Call when there is work. Nothing is claimed until the store has answered, and an idle run never asks it. */
  checkStore(): void {
    const { parts, signal } = this;
    if (this.hasCheckedStore || parts.store.directory || signal.aborted) return;
    this.hasCheckedStore = true;
    this.tasks.add(waitForStore({ ...parts, backoff: this.transfers.backoff, signal }), "store check");
  }

  stopOn(signal: AbortSignal): void {
    if (signal.aborted) this.stop();
    else signal.addEventListener("abort", () => this.stop(), { signal: this.signal });
  }

  private stop(): void {
    if (this.state.name === "running") this.state = { name: "stopping", since: performance.now() };
    this.stopped.abort();
    queueMicrotask(() => this.step());
  }

  private fail(error: unknown): void {
    if (error instanceof Stopped) return;
    if (this.state.name !== "failed") this.state = { name: "failed", error };
    this.transfers.abort(new Stopped());
    this.stop();
  }

  private tick(): void {
    const { state, last, tasks } = this;
    const now = performance.now();
    if (
      state.name === "stopping" &&
      now - state.since > GRACE_MS &&
      (this.transfers.running > 0 || tasks.has("store check") || tasks.has("manifest"))
    )
      this.transfers.abort(new Stopped());
    if (this.parts.isEndless && now - last.poll >= POLL_MS) {
      last.poll = now;
      this.claimer.expectMore();
      this.claimer.startTakeoverIfDue();
    }
    const isHeartbeatDue = now - last.heartbeat >= (this.jobs.size > 0 ? HEARTBEAT_MS : IDLE_HEARTBEAT_MS);
    if (isHeartbeatDue && !tasks.has("heartbeat") && state.name !== "failed") {
      last.heartbeat = now;
      tasks.add(this.leases.renew(), "heartbeat");
    }
    // Redis may be behind the same link, and must not end a transfer that can outlast the fade.
    this.parts.queue.redis.allowSilence(this.parts.guard.isRidingOut ? FADE_MS : 0);
    this.step();
  }

  private step(): void {
    const { jobs, transfers, tasks } = this;
    // Without Redis nothing can be committed. The next session takes the entries over.
    if (this.failure instanceof RedisFault) {
      this.end();
      return;
    }
    if (this.signal.aborted) this.releaseJobs();
    else {
      this.startTransfers();
      if (!tasks.has("store check")) this.findWork();
    }
    const isCommitDue = transfers.running === 0 || performance.now() - this.last.commit >= TICK_MS;
    if (jobs.hasFinished && isCommitDue && !tasks.has("commit")) tasks.add(this.commit(), "commit");

    const { classifier } = transfers;
    const isIdle = tasks.size === 0 && transfers.lanes.size === 0;
    // A refusal is quicker than an upload, so the uploads under way finish first: one of them may succeed.
    const mustDecide = isIdle ? classifier.hasUndecided : classifier.isFull && transfers.running === 0;
    if (mustDecide) tasks.add((async () => classifier.decide())());
    else if (isIdle) this.endIfDone();
  }

  private startTransfers(): void {
    const { transfers, tasks } = this;
    for (let job = transfers.next(); job; job = transfers.next()) tasks.add(transfers.send(job));
    // The search would miss a small file that is between the stream and its lane.
    if (tasks.has("claim") || tasks.has("takeover") || tasks.has("lock")) return;
    const searching = transfers.order.startSearch(async (size) =>
      this.admit(await this.claimer.claimSmallest(this.windows, size)),
    );
    if (searching) tasks.add(searching);
  }

  private endIfDone(): void {
    this.intake.wakeAll();
    if (this.intake.isFeeding || (this.parts.isEndless && !this.signal.aborted)) return;
    this.recheckPending();
    if (this.claimer.isTakingOver && !this.signal.aborted) this.step();
    else this.end();
  }

  /** Other workers may have abandoned entries while this one worked. */
  private recheckPending(): void {
    if (this.hasRemovedSinceTakeover) this.claimer.startTakeoverIfDue();
    this.hasRemovedSinceTakeover = false;
  }

  /** Leaves every job that is not being sent to the next worker. */
  private releaseJobs(): void {
    const { claimer, transfers } = this;
    const reason = this.failure ? messageOf(this.failure) : "its worker stopped";
    transfers.lanes.clear();
    const unfinished = this.jobs.all().filter((job) => !isFinished(job));
    const doubtful = new Set(unfinished.filter((job) => transfers.classifier.mayBeAtFault(job)));
    // Photos that may have caused the failure go behind the untried ones, or every run would stop at them.
    const hasUntried = claimer.mayHaveMore || claimer.isTakingOver || doubtful.size < unfinished.length;
    for (const job of unfinished) {
      if (job.state.name === "sending") continue;
      this.jobs.finish(job, { kind: "waiting", reason, moveToBack: hasUntried && doubtful.has(job) });
    }
  }

  private findWork(): void {
    const { claimer, tasks } = this;
    const room = this.roomToClaim();
    // Look for abandoned entries while the last commit is in flight, which saves a round trip.
    if (this.jobs.load.count === 0 && !claimer.mayHaveMore && !tasks.has("claim")) this.recheckPending();
    // The next claim need not wait for these entries' locks.
    const admit = (found: ClaimResult) => void this.admit(found);
    if (claimer.isTakingOver && room.count > 0 && !tasks.has("takeover"))
      tasks.add(claimer.takeOver(room).then(admit), "takeover");
    if (claimer.mayHaveMore && (room.count > 0 || claimer.mayHaveFresh) && !tasks.has("claim"))
      tasks.add(claimer.claim(room, this.transfers.lanes.newest).then(admit), "claim");
  }

  /** What fits in both windows. Unless the lanes are empty, it waits for half of that, to keep batches large. */
  private roomToClaim(): Capacity {
    const { load } = this.jobs;
    const { count, bytes } = this.windows;
    const isStarved = this.transfers.lanes.size === 0 && !this.tasks.has("lock");
    if (!isStarved && (load.count >= count / 2 || load.bytes >= bytes / 2)) return { count: 0, bytes: 0 };
    return { count: Math.max(count - load.count, 1), bytes: Math.max(bytes - load.bytes, 1) };
  }

  /** Resolves once the entries that can be sent are in their lanes. */
  private admit({ entries, now }: ClaimResult): Promise<unknown> | undefined {
    // An entry that we still have a job for was taken from us, and has come back.
    const unknown = entries.filter(({ id }) => !this.jobs.get(id));
    const uploads = unknown.flatMap((entry) => this.addJob(entry, now) ?? []);
    this.parts.readiness.save();
    return this.lock(uploads);
  }

  /** Gives the job if it has a file to send. Otherwise it is finished at once. */
  private addJob(entry: StreamEntry, redisNow: number): Upload | undefined {
    const { jobs, parts } = this;
    try {
      const valid = validateEntry(entry, parts.settings, parts.readiness);
      if ("kind" in valid) {
        jobs.finish(jobs.add(entry, redisNow), valid, valid.kind === "dead" ? "bad_entry" : undefined);
        return undefined;
      }
      const job = jobs.add(valid, redisNow);
      const { fingerprint } = valid.photo;
      if ((entry.fields.fingerprint ?? fingerprint) === fingerprint) return job;
      this.replaceChanged(job);
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      jobs.fail(jobs.add(entry, redisNow), error.message, "unreadable");
    }
    return undefined;
  }

  private lock(uploads: Upload[]): Promise<unknown> | undefined {
    if (uploads.length === 0) return undefined;
    const previewing = this.parts.sendPreviews?.(
      uploads.map(({ entry }) => entry.id),
      this.signal,
    );
    const locking = Promise.all([this.leases.lock(uploads), previewing]).then(([locked]) =>
      this.transfers.add(locked),
    );
    this.tasks.add(locking, "lock");
    return locking;
  }

  /** An entry of ours stands for one state of a file, so a changed file needs a new entry and version. */
  private replaceChanged(job: Upload): void {
    const { fields, photo } = job.entry;
    const isOurs = fields.fingerprint !== undefined;
    this.jobs.finish(job, isOurs ? CHANGED : STILL_WRITING);
    const current = isOurs && photoAt(photo.path, photo.relative);
    if (current) void this.intake.requeue(current);
  }

  private async commit(): Promise<void> {
    const { parts, jobs, jobLog, leases, redisWindow } = this;
    this.last.commit = performance.now();
    const flush = async () => {
      if (this.failure instanceof Stalled) throw this.failure;
      await parts.guard.run((transfer) => parts.store.flush(transfer));
    };
    const committing = commitBatch({ ...parts, jobs, jobLog, leases, redisWindow }, flush);
    const { batch, removed, unblocked } = await committing;
    this.hasRemovedSinceTakeover ||= removed > 0;
    void this.lock(unblocked);
    const overlooked = batch.flatMap((job) => photoOfBadEntry(job, parts.settings.folder) ?? []);
    if (overlooked.length > 0 && !this.signal.aborted) void this.intake.feed(overlooked);
    this.intake.madeRoom(removed);
    if (!this.failure) this.tasks.add(parts.afterCommit(batch));
  }
}
