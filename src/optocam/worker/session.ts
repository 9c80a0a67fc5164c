import { messageOf } from "../../core/failure.ts";
import type { Readiness } from "../photos/finished.ts";
import { Unreadable } from "../photos/reading.ts";
import { photoAt } from "../photos/scan.ts";
import { RedisFault } from "../queue/redis/connection.ts";
import type { Queue } from "../queue/script.ts";
import { Stalled, type StallGuard } from "../stores/stall.ts";
import type { Content, Store } from "../stores/store.ts";
import { Intake } from "./intake/intake.ts";
import { type Capacity, Claimer, type ClaimResult } from "./jobs/claimer.ts";
import type { Job, Log, RunTotals, Upload, WorkerSettings } from "./jobs/job.ts";
import { ClaimedEntries } from "./jobs/job-table.ts";
import { CHANGED, photoBehind, STILL_WRITING, validateEntry } from "./jobs/validate-entry.ts";
import { Pace } from "./pace.ts";
import { Transfers } from "./transfer/transfers.ts";

const TICK_MS = 50;
const POLL_MS = 500;
/** Well inside the shortest sensible `--min-idle`. */
const BEAT_MS = 1000;
const IDLE_BEAT_MS = 5000;
/** How long transfers get to finish once the session is told to stop. */
const GRACE_MS = 2000;

export interface SessionParts {
  settings: WorkerSettings;
  queue: Queue;
  store: Store;
  guard: StallGuard;
  consumer: string;
  readiness: Readiness;
  tally: RunTotals;
  log: Log;
  isEndless: boolean;
  throttled(content: Content): Content;
  /** Follows each commit, without holding up the next. */
  afterCommit(batch: Job[]): Promise<void>;
}

type Activity = "claim" | "takeover" | "commit" | "beat";

class Stopped extends Error {}

/** One consumer's life on one connection. Claiming, locking, sending and committing all overlap. */
export class WorkerSession {
  readonly holdings: ClaimedEntries;
  readonly transfers: Transfers;
  readonly intake: Intake;
  private readonly claimer: Claimer;
  private readonly pace: Pace;
  private readonly ending = new AbortController();
  private finish = () => {};
  private readonly active = new Set<Activity>();
  private readonly last = { poll: 0, beat: performance.now(), commit: 0 };
  private tasks = 0;
  private locking = 0;
  private removedAtLastPass = 0;
  private stoppedAt: number | undefined;
  private failure: unknown;

  constructor(private readonly parts: SessionParts) {
    const { queue, consumer, settings, tally, log, isEndless } = parts;
    this.pace = new Pace(settings.concurrency, settings.bytesPerSecond);
    this.holdings = new ClaimedEntries(queue, consumer, settings, tally, log);
    this.claimer = new Claimer(queue, consumer, settings, isEndless, log);
    const { holdings, pace } = this;
    this.transfers = new Transfers({
      ...parts,
      holdings,
      pace,
      keepsRoom: isEndless,
      onChanged: (job) => this.changed(job),
      onRoom: () => this.step(),
    });
    this.intake = new Intake({
      ...settings,
      ...parts,
      signal: this.signal,
      onQueued: () => {
        if (!this.claimer.mayHaveFresh) queueMicrotask(() => this.step());
        this.claimer.expectMore();
      },
      onChange: () => this.step(),
      onFailure: (error) => this.stop(error),
    });
  }

  /** Aborts when the session takes no more work. */
  get signal(): AbortSignal {
    return this.ending.signal;
  }

  /** Works until stopped or, unless endless, until nothing more can move. Holds nothing afterwards. */
  async run(): Promise<void> {
    const timer = setInterval(() => this.tick(), TICK_MS);
    await new Promise<void>((resolve) => {
      this.finish = resolve;
      this.step();
    });
    clearInterval(timer);
    this.ending.abort();
    if (this.failure) throw this.failure;
  }

  /** Runs `chore` now and then at intervals, for as long as the session takes work. */
  repeat(everyMs: number, chore: () => Promise<unknown>): void {
    const timer = setInterval(() => this.start(chore()), everyMs);
    this.signal.addEventListener("abort", () => clearInterval(timer));
    this.start(chore());
  }

  /** Takes no more work. Without a `failure`, transfers get a moment to finish. */
  stop(failure?: unknown): void {
    if (!(failure instanceof Stopped)) this.failure ??= failure;
    this.stoppedAt ??= performance.now();
    this.ending.abort();
    if (failure) this.transfers.cutOff(new Stopped());
    queueMicrotask(() => this.step());
  }

  /** Runs `work` as a part of the session: its failure stops it, and the session outlasts it. */
  start(work: Promise<unknown>, activity?: Activity): void {
    this.tasks++;
    if (activity) this.active.add(activity);
    void work
      .catch((error) => this.stop(error))
      .then(() => {
        this.tasks--;
        if (activity) this.active.delete(activity);
        this.step();
      });
  }

  private tick(): void {
    const { holdings, transfers, last } = this;
    const now = performance.now();
    if (transfers.running.size > 0) this.pace.busyFor(TICK_MS);
    const isGraceOver = now - (this.stoppedAt ?? now) > GRACE_MS;
    if (isGraceOver && transfers.running.size > 0) transfers.cutOff(new Stopped());
    if (this.parts.isEndless && now - last.poll >= POLL_MS) {
      last.poll = now;
      this.claimer.expectMore();
      this.claimer.startPassIfDue();
    }
    const isBeatDue = now - last.beat >= (holdings.size > 0 ? BEAT_MS : IDLE_BEAT_MS);
    if (isBeatDue && !this.active.has("beat") && !this.failure) {
      last.beat = now;
      this.start(holdings.keepFresh(transfers.running), "beat");
    }
    this.step();
  }

  /** Starts whatever can start. Runs after everything that happens. */
  private step(): void {
    const { holdings, transfers } = this;
    if (this.failure instanceof RedisFault) {
      this.finish();
      return;
    }
    if (this.signal.aborted) this.handBack();
    else {
      for (let job = transfers.next(); job; job = transfers.next()) this.start(transfers.send(job));
      this.findWork();
    }
    const isCommitDue = transfers.running.size === 0 || performance.now() - this.last.commit >= TICK_MS;
    if (holdings.endedCount > 0 && isCommitDue && !this.active.has("commit")) {
      this.start(this.commit(), "commit");
    }
    const isIdle = this.tasks === 0 && transfers.lanes.size === 0;
    if (transfers.blame.isDue(isIdle, transfers.running.size))
      this.start((async () => transfers.blame.judge())());
    else if (isIdle) this.rest();
  }

  /** Nothing can move for now. */
  private rest(): void {
    this.intake.wakeAll();
    if (this.intake.isFeeding || (this.parts.isEndless && !this.signal.aborted)) return;
    this.lookBack();
    if (this.claimer.isTakingOver && !this.signal.aborted) this.step();
    else this.finish();
  }

  /** More may have been abandoned while we worked. */
  private lookBack(): void {
    if (this.holdings.removed > this.removedAtLastPass) this.claimer.startPassIfDue();
    this.removedAtLastPass = this.holdings.removed;
  }

  private handBack(): void {
    const reason = this.failure ? messageOf(this.failure) : "its worker stopped";
    this.transfers.lanes.takeAll();
    const jobs = this.holdings.unended();
    // Otherwise every run would give up at the same suspects, and never reach a photo that can pass.
    const hasUntried =
      this.claimer.mayHaveMore || this.claimer.isTakingOver || jobs.some((job) => !job.isSuspect);
    for (const job of jobs) {
      if (this.transfers.running.has(job as Upload)) continue;
      this.holdings.end(job, { kind: "waiting", reason, moveToBack: hasUntried && job.isSuspect === true });
    }
  }

  private findWork(): void {
    const { claimer, active, transfers } = this;
    const isStarved = transfers.lanes.size === 0 && this.locking === 0;
    const room = this.pace.roomBeside(this.holdings.load, isStarved);
    // Beside the last commit, rather than after it.
    if (this.holdings.load.count === 0 && !claimer.mayHaveMore && !active.has("claim")) this.lookBack();
    if (claimer.isTakingOver && room.count > 0 && !active.has("takeover")) {
      this.start(
        claimer.takeOver(room).then((found) => this.admit(found)),
        "takeover",
      );
    }
    if (claimer.mayHaveMore && (room.count > 0 || claimer.mayHaveFresh) && !active.has("claim")) {
      this.start(this.claim(room), "claim");
    }
  }

  private async claim(room: Capacity): Promise<void> {
    const sentAt = performance.now();
    const found = await this.claimer.claim(room, this.transfers.lanes.newest);
    this.pace.claimed(found.entries.length, performance.now() - sentAt);
    this.admit(found);
  }

  private admit({ entries, now }: ClaimResult): void {
    const { holdings, parts } = this;
    const uploads: Upload[] = [];
    for (const job of entries.flatMap((entry) => holdings.add(entry, now) ?? [])) {
      try {
        const found = validateEntry(job.entry.fields, parts.settings, parts.readiness);
        if ("kind" in found) holdings.end(job, found, found.kind === "dead" ? "bad_entry" : undefined);
        else if ((job.entry.fields.fingerprint ?? found.fingerprint) === found.fingerprint) {
          uploads.push(Object.assign(job, { photo: found }));
        } else this.changed(Object.assign(job, { photo: found }));
      } catch (error) {
        if (!(error instanceof Unreadable)) throw error;
        holdings.charge(job, error.message, "unreadable");
      }
    }
    parts.readiness.save();
    this.lock(uploads);
  }

  private lock(uploads: Upload[]): void {
    if (uploads.length === 0) return;
    this.locking++;
    const locking = this.holdings.lock(uploads).then((locked) => {
      this.locking--;
      for (const job of locked) this.transfers.lanes.add(job);
      this.transfers.checkPause();
    });
    this.start(locking);
  }

  /** An entry of ours stands for one state of a file, so a changed file needs a new entry and version. */
  private changed(job: Upload): void {
    const isOurs = job.entry.fields.fingerprint !== undefined;
    this.holdings.end(job, isOurs ? CHANGED : STILL_WRITING);
    const photo = isOurs && photoAt(job.photo.path, job.photo.relative);
    if (photo) void this.intake.requeue(photo);
  }

  private async commit(): Promise<void> {
    const { store, guard, afterCommit } = this.parts;
    const before = this.holdings.removed;
    this.last.commit = performance.now();
    const { batch, next } = await this.holdings.commit(this.pace, async () => {
      if (this.failure instanceof Stalled) throw this.failure;
      await guard.run((transfer) => store.flush(transfer));
    });
    this.lock(next);
    const overlooked = batch.flatMap((job) => photoBehind(job, this.parts.settings.folder) ?? []);
    if (overlooked.length > 0 && !this.signal.aborted) void this.intake.feed(overlooked);
    this.intake.madeRoom(this.holdings.removed - before);
    if (!this.failure) this.start(afterCommit(batch));
  }
}
