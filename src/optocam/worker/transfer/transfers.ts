import { FileChanged, readPhoto, Unreadable } from "../../photos/reading.ts";
import type { Photo } from "../../photos/scan.ts";
import type { Queue } from "../../queue/script.ts";
import { Stalled, type StallGuard } from "../../stores/stall.ts";
import { type Content, PhotoRefused, type Store, StoreFault } from "../../stores/store.ts";
import type { Upload } from "../jobs/job.ts";
import type { JobTable } from "../jobs/job-table.ts";
import type { Log, WorkerSettings } from "../settings.ts";
import type { RunTotals } from "../totals.ts";
import type { Window } from "../window.ts";
import { FailureClassifier } from "./failure-classifier.ts";
import { Lanes } from "./lanes.ts";
import { TransferSlots } from "./slots.ts";
import { StoreBackoff } from "./store-backoff.ts";
import { storePhoto } from "./store-photo.ts";

interface Parts {
  settings: WorkerSettings;
  queue: Queue;
  store: Store;
  guard: StallGuard;
  jobs: JobTable;
  storeWindow: Window;
  totals: RunTotals;
  log: Log;
  isEndless: boolean;
  throttled(content: Content): Content;
  onFileChanged(job: Upload): void;
  /** Another upload may be able to start. */
  onRoom(): void;
}

/** Takes `locked` jobs through `sending` to their result. */
export class Transfers {
  readonly lanes = new Lanes();
  readonly backoff = new StoreBackoff();
  readonly classifier: FailureClassifier;
  /** How many have begun so far. */
  started = 0;
  private readonly slots: TransferSlots;
  /** Each gives up on a photo that is being read. */
  private readonly reading = new Set<(reason: Error) => void>();
  private abortedBy: Error | undefined;

  constructor(private readonly parts: Parts) {
    this.slots = new TransferSlots(parts.settings.concurrency, parts.storeWindow, parts.isEndless);
    this.classifier = new FailureClassifier((job, { message, hint, isLimit }, failedAlone) =>
      parts.jobs.fail(job, isLimit ? `${message} ${hint}` : message, "refused", failedAlone),
    );
  }

  get running(): number {
    return this.slots.size;
  }

  add(uploads: Upload[]): void {
    for (const job of uploads) this.lanes.add(job);
    if (this.lanes.size > 0) this.backoff.checkPause(this.parts.store.label);
  }

  /** Ends the transfers under way with `reason`, even those that are still reading: a frozen mount may hold every thread. */
  abort(reason: Error): void {
    this.abortedBy = reason;
    for (const giveUp of this.reading) giveUp(reason);
    this.parts.guard.abort(reason);
  }

  /** The next upload that may start now. */
  next(): Upload | undefined {
    const { classifier, backoff, slots } = this;
    // After a fault, one transfer at a time finds out whether the store is back.
    if (classifier.isFull || backoff.isPaused || (backoff.isFailing && slots.size > 0)) return undefined;
    return this.lanes.take((job) => slots.hasRoomFor(job));
  }

  /** Rejects only with what should end the session. */
  async send(job: Upload): Promise<void> {
    const { jobs, onFileChanged } = this.parts;
    const since = performance.now();
    if (!jobs.moveTo(job, { name: "sending", since })) return;
    this.started++;
    this.slots.enter(job);
    let isToRetry = false;
    try {
      await this.upload(job);
      this.backoff.noteSuccess();
      this.classifier.noteSuccess(job, since);
    } catch (error) {
      if (error instanceof FileChanged) onFileChanged(job);
      else if (error instanceof Unreadable) jobs.fail(job, error.message, "unreadable");
      else if (error instanceof StoreFault) isToRetry = await this.handleFault(job, error, since);
      else if (error instanceof PhotoRefused) {
        jobs.moveTo(job, { name: "refused" });
        this.classifier.noteRefusal(job, error, since);
      } else throw error;
    } finally {
      this.slots.leave(job);
      if (job.state.name === "sending") jobs.moveTo(job, { name: "locked" });
    }
    if (isToRetry) this.lanes.add(job, true);
  }

  private read(photo: Photo): ReturnType<typeof readPhoto> {
    return new Promise((resolve, reject) => {
      const forget = () => this.reading.delete(reject);
      this.reading.add(reject);
      const reading = readPhoto(photo, () => {
        if (this.abortedBy) throw this.abortedBy;
      });
      reading.then(forget, forget);
      reading.then(resolve, reject);
    });
  }

  private async upload(job: Upload): Promise<void> {
    const { settings, queue, store, guard, jobs, storeWindow, totals, throttled, onRoom } = this.parts;
    const { entry } = job;
    const { path, fingerprint, relative } = entry.photo;
    const confirm = storeWindow.begin();
    const content = await this.read(entry.photo);
    const { size, sha256, isDamaged: damaged } = content;
    const wanted = `${settings.camera.name}/${relative}`;
    let sent = 0;
    const onProgress = (bytes: number) => {
      sent += bytes;
      totals.bytesSent(bytes);
    };
    const onSent = () => {
      if (!this.slots.leaveLink(job)) return;
      confirm(size);
      onRoom();
    };
    const placed = await guard
      .run(
        (transfer) =>
          storePhoto({ queue, store, entry }, wanted, throttled(content), { ...transfer, onSent }),
        onProgress,
      )
      .finally(() => totals.transferEnded(sent));
    content.recycle();
    if (this.slots.leaveLink(job)) confirm(size);
    jobs.finish(job, { kind: "stored", ...placed, sha256, size, path, fingerprint, damaged });
  }

  /** Fails the photo if it is the cause. Otherwise pauses, and gives true: it is to be tried again. */
  private async handleFault(job: Upload, fault: StoreFault, beganAt: number): Promise<boolean> {
    const { storeWindow, totals, log } = this.parts;
    if (fault instanceof Stalled || fault.isLasting) throw fault;
    const isNew = this.backoff.isNewFault(beganAt);
    if (fault.maybePhoto && this.classifier.noteFault(job, isNew) && (await this.passesProbe())) {
      this.backoff.noteSuccess();
      this.classifier.attributeToPhoto(job, fault);
      return false;
    }
    const ms = this.backoff.noteFault(fault, isNew);
    if (isNew) {
      storeWindow.reset();
      totals.errorMet("store");
      log("info", "store_paused", { ms, reason: fault.message });
    }
    return true;
  }

  private passesProbe(): Promise<boolean> {
    const { store, guard } = this.parts;
    return guard
      .run((transfer) => store.probe(transfer))
      .then(
        () => true,
        (error) => (error instanceof Stalled ? Promise.reject(error) : false),
      );
  }
}
