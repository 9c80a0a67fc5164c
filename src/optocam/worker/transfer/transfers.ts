import { FileChanged, KEPT_BYTES, readPhoto, Unreadable } from "../../photos/reading.ts";
import type { Queue } from "../../queue/script.ts";
import { STALL_MS, Stalled, type StallGuard } from "../../stores/stall.ts";
import { type Content, PhotoRefused, type Store, StoreFault } from "../../stores/store.ts";
import { type Log, type RunTotals, redisTime, type Upload, type WorkerSettings } from "../jobs/job.ts";
import type { ClaimedEntries } from "../jobs/job-table.ts";
import type { Pace } from "../pace.ts";
import { FailureClassifier } from "./failure-classifier.ts";
import { Lanes } from "./lanes.ts";
import { storePhoto } from "./store-photo.ts";

/** Pauses after each store fault in a row. When they run out, the store is down. */
const PAUSES_MS = [100, 200, 400, 800, 1600];
/** One for each lane, however slow the link. */
const FEWEST_TRANSFERS = 2;
/** Counting those that have been sent and only wait for a remote store to check and name them. */
const RUNNING_PER_TRANSFER = 3;

interface Parts {
  settings: WorkerSettings;
  queue: Queue;
  store: Store;
  guard: StallGuard;
  holdings: ClaimedEntries;
  pace: Pace;
  tally: RunTotals;
  log: Log;
  throttled(content: Content): Content;
  onChanged(job: Upload): void;
  /** Another upload may be able to start. */
  onRoom(): void;
  /** Keeps a transfer free for a photo that has yet to be taken. */
  keepsRoom: boolean;
}

/** Sends locked photos to the store, and sorts failures by whose they are. */
export class Transfers {
  readonly lanes = new Lanes();
  readonly running = new Set<Upload>();
  readonly blame: FailureClassifier;
  hasUsedStore = false;
  private readonly sending = new Set<Upload>();
  /** Each gives up on a photo that is being read. */
  private readonly reading = new Set<(reason: Error) => void>();
  private freshRunning = 0;
  private bytesInFlight = 0;
  private faultsInRow = 0;
  /** Falls to one at a fault and gains one with each photo, so a link that keeps breaking wastes little. */
  private allowed = Number.POSITIVE_INFINITY;
  private troubleSince = 0;
  private pausedAt = 0;
  private pausedUntil = 0;
  private cutOffBy: Error | undefined;

  constructor(private readonly parts: Parts) {
    this.blame = new FailureClassifier((job, { message, hint, isLimit }, alone) =>
      parts.holdings.charge(job, isLimit ? `${message} ${hint}` : message, "refused", alone),
    );
  }

  /** Ends the transfers under way with `reason`, even those that are still reading: a frozen mount may hold every thread. */
  cutOff(reason: Error): void {
    this.cutOffBy = reason;
    for (const giveUp of this.reading) giveUp(reason);
    this.parts.guard.abort(reason);
  }

  /** Honours a Retry-After that an earlier run was given. */
  pauseFor(ms: number): void {
    this.pausedUntil = performance.now() + ms;
  }

  /** Throws if there is work, and the store is to be left alone for longer than is worth waiting here. */
  checkPause(): void {
    const retryAfterMs = this.pausedUntil - performance.now();
    if (this.lanes.size === 0 || retryAfterMs <= STALL_MS) return;
    const message = `The store ${this.parts.store.label} asked to be left alone for a while.`;
    throw new StoreFault(message, {
      retryAfterMs,
      hint: `Try again in ${Math.ceil(retryAfterMs / 1000)} s.`,
    });
  }

  /** The next upload that may start now. */
  next(): Upload | undefined {
    const { settings, pace, keepsRoom } = this.parts;
    if (this.blame.hasSeenEnough) return undefined;
    // After a fault, one transfer at a time finds out whether the store is back.
    const most = Math.min(this.allowed, settings.concurrency);
    const busy = this.faultsInRow > 0 ? this.running.size : this.sending.size;
    if (this.running.size >= most * RUNNING_PER_TRANSFER) return undefined;
    if (busy >= most || performance.now() < this.pausedUntil) return undefined;
    const freshRunning = this.freshRunning > 0;
    return this.lanes.take((job) => {
      if (!freshRunning && job.entry.isFresh) return true;
      if (!freshRunning && keepsRoom && most > 1 && busy === most - 1) return false;
      return busy < FEWEST_TRANSFERS || this.bytesInFlight + weightOf(job) <= pace.bytesInFlight;
    });
  }

  /** Rejects only with what should end the session. */
  async send(job: Upload): Promise<void> {
    const { holdings } = this.parts;
    if (!holdings.has(job)) return;
    job.startedAt = performance.now();
    this.running.add(job);
    this.sending.add(job);
    this.weigh(job, 1);
    try {
      await this.upload(job);
    } catch (error) {
      if (error instanceof FileChanged) this.parts.onChanged(job);
      else if (error instanceof Unreadable) holdings.charge(job, error.message, "unreadable");
      else if (error instanceof PhotoRefused) this.blame.refused(job, error);
      else if (error instanceof StoreFault) await this.faulted(job, error);
      else throw error;
    } finally {
      this.running.delete(job);
      this.sending.delete(job);
      this.weigh(job, -1);
    }
  }

  private weigh(job: Upload, sign: 1 | -1): void {
    this.bytesInFlight += sign * weightOf(job);
    if (job.entry.isFresh) this.freshRunning += sign;
  }

  private read({ photo }: Upload): ReturnType<typeof readPhoto> {
    return new Promise((resolve, reject) => {
      const forget = () => this.reading.delete(reject);
      this.reading.add(reject);
      const reading = readPhoto(photo, () => {
        if (this.cutOffBy) throw this.cutOffBy;
      });
      reading.then(forget, forget);
      reading.then(resolve, reject);
    });
  }

  private async upload(job: Upload): Promise<void> {
    const { settings, queue, store, guard, holdings, pace, tally, throttled } = this.parts;
    const { path, fingerprint, relative } = job.photo;
    const content = await this.read(job);
    const { size, sha256, isDamaged: damaged } = content;
    const { progress } = tally;
    let sent = 0;
    this.hasUsedStore = true;
    const wanted = `${settings.camera.name}/${relative}`;
    const onSent = () => this.sending.delete(job) && this.parts.onRoom();
    const placed = await guard
      .run(
        ({ signal, onProgress }) =>
          storePhoto({ queue, store, entry: job.entry }, wanted, throttled(content), {
            signal,
            onProgress,
            onSent,
          }),
        (bytes) => {
          sent += bytes;
          progress.bytesDone += bytes;
          progress.movedAt = performance.now();
          pace.moved(bytes);
        },
      )
      .finally(() => {
        progress.bytesDone -= sent;
      });
    content.recycle();
    pace.moved(Math.max(0, size - sent), 1);
    job.times.stored = redisTime(job);
    holdings.end(job, { kind: "stored", ...placed, sha256, size, path, fingerprint, damaged });
    this.faultsInRow = 0;
    this.allowed++;
    this.blame.passed(job);
  }

  private async faulted(job: Upload, fault: StoreFault): Promise<void> {
    const { holdings, log } = this.parts;
    if (fault instanceof Stalled || fault.isLasting) throw fault;
    job.faults++;
    // Transfers that were already under way at the last pause say nothing new.
    const isNews = (job.startedAt ?? 0) >= this.pausedAt;
    if (fault.maybePhoto && this.blame.suspect(job, isNews) && (await this.isStoreWell())) {
      this.faultsInRow = 0;
      return this.blame.convict(job, fault);
    }
    const now = performance.now();
    if (this.faultsInRow === 0) this.troubleSince = now;
    const backoff = isNews ? PAUSES_MS[this.faultsInRow++] : 0;
    const pause = Math.max(backoff ?? 0, fault.retryAfterMs ?? 0);
    if (backoff === undefined || now + pause - this.troubleSince > STALL_MS) throw fault;
    this.pausedUntil = Math.max(this.pausedUntil, now + pause);
    if (isNews) {
      this.pausedAt = now;
      this.allowed = 1;
      holdings.countError("store");
      log("info", "store_paused", { ms: pause, reason: fault.message });
    }
    this.lanes.add(job);
  }

  private isStoreWell(): Promise<boolean> {
    const { store, guard } = this.parts;
    return guard
      .run((transfer) => store.probe(transfer))
      .then(
        () => true,
        (error) => (error instanceof Stalled ? Promise.reject(error) : false),
      );
  }
}

/** A large file is streamed, but still counts for enough to keep such transfers few. */
const weightOf = ({ photo }: Upload) => Math.min(photo.size, KEPT_BYTES);
