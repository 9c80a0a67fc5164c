import { FileChanged, readPhoto, Unreadable } from "../../photos/reading.ts";
import type { Photo } from "../../photos/scan.ts";
import type { Queue } from "../../queue/script.ts";
import { Stalled, type StallGuard } from "../../stores/stall.ts";
import { type Content, PhotoRefused, type Store, StoreFault, type Transfer } from "../../stores/store.ts";
import type { Upload } from "../jobs/job.ts";
import type { JobTable } from "../jobs/job-table.ts";
import type { Log, WorkerSettings } from "../settings.ts";
import type { RunTotals } from "../totals.ts";
import type { Window } from "../window.ts";
import { type Attempt, addCutOff, keepsBeingCutOff, overtakenBelow, rankOf } from "./cut-offs.ts";
import { FailureClassifier } from "./failure-classifier.ts";
import { Lanes } from "./lanes.ts";
import { TransferSlots } from "./slots.ts";
import { StoreBackoff } from "./store-backoff.ts";
import { storePhoto } from "./store-photo.ts";

/** A connection that breaks sooner than this may be the server's way of refusing the photo. */
const SHORTEST_CUT_OFF_MS = 1000;

/** How long a file that was slow to send keeps the link to itself while the store checks and names it. */
const NAMING_MS = 1000;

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
  /** Whether Redis has been searched for smaller files since the last transfer began. */
  hasLookedAhead = false;
  private readonly slots: TransferSlots;
  /** Each gives up on a photo that is being read. */
  private readonly reading = new Set<(reason: Error) => void>();
  private hasStoredInSpell = false;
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

  /** Files below this size should be claimed before the next upload starts. 0 if there is no need. */
  get wantsSmallerThan(): number {
    const head = this.hasLookedAhead ? undefined : this.lanes.heads()[0];
    const limit = head ? overtakenBelow(head.entry, this.parts.storeWindow.size) : 0;
    return head && limit > 0 && this.bestFor(head) === head ? limit : 0;
  }

  /** The next upload that may start now. With `isClaiming`, smaller files may be on their way from Redis. */
  next(isClaiming: boolean): Upload | undefined {
    const { classifier, backoff, slots, lanes } = this;
    // After a fault, one transfer at a time finds out whether the store is back.
    if (classifier.isFull || backoff.isPaused || (backoff.isFailing && slots.size > 0)) return undefined;
    const [first, second] = lanes.heads();
    for (const head of [first, second]) {
      const job = head && this.bestFor(head);
      if (!job || !slots.hasRoomFor(job)) continue;
      const mayBeOvertaken = job === head && overtakenBelow(job.entry, this.parts.storeWindow.size) > 0;
      if (mayBeOvertaken && (isClaiming || (head === first && !this.hasLookedAhead))) continue;
      this.hasLookedAhead = false;
      return lanes.take(job);
    }
    return undefined;
  }

  /** `head`, or the smallest of the waiting uploads that go before it. */
  private bestFor(head: Upload): Upload {
    let limit = overtakenBelow(head.entry, this.parts.storeWindow.size);
    let best = head;
    for (const job of limit > 0 ? this.lanes.all() : []) {
      if (rankOf(job.entry) < limit) [best, limit] = [job, rankOf(job.entry)];
    }
    return best;
  }

  /** Rejects only with what should end the session. */
  async send(job: Upload): Promise<void> {
    const { jobs, onFileChanged } = this.parts;
    const attempt: Attempt = {
      beganAt: performance.now(),
      isLateInSpell: this.hasStoredInSpell,
      sentBytes: 0,
    };
    if (!jobs.moveTo(job, { name: "sending", since: attempt.beganAt })) return;
    this.started++;
    this.slots.enter(job);
    let retryAt: "front" | "back" | undefined;
    try {
      await this.upload(job, attempt);
      this.hasStoredInSpell = true;
      this.backoff.noteSuccess();
      this.classifier.noteSuccess(job, attempt.beganAt);
    } catch (error) {
      if (error instanceof FileChanged) onFileChanged(job);
      else if (error instanceof Unreadable) jobs.fail(job, error.message, "unreadable");
      else if (error instanceof StoreFault) retryAt = await this.handleFault(job, error, attempt);
      else if (error instanceof PhotoRefused) {
        jobs.moveTo(job, { name: "refused" });
        this.classifier.noteRefusal(job, error, attempt.beganAt);
      } else throw error;
    } finally {
      this.slots.leave(job);
      if (job.state.name === "sending") jobs.moveTo(job, { name: "locked" });
    }
    if (retryAt && job.state.name === "locked") this.lanes.add(job, retryAt);
    if (retryAt) this.hasLookedAhead = false;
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

  private async upload(job: Upload, attempt: Attempt): Promise<void> {
    const { settings, queue, store, guard, jobs, storeWindow, totals, throttled, onRoom } = this.parts;
    const { entry } = job;
    const { path, fingerprint, relative } = entry.photo;
    const confirm = storeWindow.begin();
    const content = await this.read(entry.photo);
    const { size, sha256, isDamaged: damaged } = content;
    const wanted = `${settings.camera.name}/${relative}`;
    const onProgress = (bytes: number) => {
      attempt.sentBytes += bytes;
      totals.bytesSent(bytes);
    };
    const onResume = (offset: number) => {
      attempt.resumedAt = offset;
    };
    let isConfirmed = false;
    const confirmOnce = () => {
      if (!isConfirmed) confirm(size - (attempt.resumedAt ?? 0));
      isConfirmed = true;
    };
    let naming: NodeJS.Timeout | undefined;
    const leaveLink = () => this.slots.leaveLink(job) && onRoom();
    const onSent = () => {
      confirmOnce();
      // The requests that name this file would wait behind the whole of the next, in a deep buffer.
      if (size > 2 * storeWindow.size) naming ??= setTimeout(leaveLink, NAMING_MS);
      else leaveLink();
    };
    const put = (transfer: Transfer) =>
      storePhoto({ queue, store, entry }, wanted, throttled(content), { ...transfer, onSent, onResume });
    const placed = await guard.run(put, onProgress).finally(() => {
      clearTimeout(naming);
      totals.transferEnded(attempt.sentBytes);
    });
    content.recycle();
    confirmOnce();
    jobs.finish(job, { kind: "stored", ...placed, sha256, size, path, fingerprint, damaged });
  }

  /** Fails the photo if it is the cause. Otherwise pauses, and gives the place in its lane to try it again from. */
  private async handleFault(job: Upload, fault: StoreFault, attempt: Attempt) {
    const { storeWindow, totals, log } = this.parts;
    const { backoff, classifier } = this;
    const isNew = backoff.isNewFault(attempt.beganAt);
    const hadBegun = attempt.sentBytes > 0 && performance.now() - attempt.beganAt >= SHORTEST_CUT_OFF_MS;
    const wasCutOff = fault.isLinkFault && hadBegun;
    if (fault.isLinkFault) this.hasStoredInSpell = false;
    if (wasCutOff) {
      this.noteCutOff(job, attempt);
      // The link did carry bytes, so this is a new outage rather than one more fault of the last.
      if (isNew) backoff.noteSuccess();
    } else if (
      fault.maybePhoto &&
      !fault.isLasting &&
      classifier.noteFault(job, isNew) &&
      (await this.passesProbe())
    ) {
      backoff.noteSuccess();
      classifier.attributeToPhoto(job, fault);
      return undefined;
    }
    if (isNew && attempt.sentBytes > 0) storeWindow.reset();
    const ms = backoff.noteFault(fault, isNew);
    if (isNew) {
      totals.errorMet("store");
      log("info", "store_paused", { ms, reason: fault.message });
    }
    // A file that the link failed keeps its turn, and with it the part that the store may have.
    return wasCutOff || (fault.isLinkFault && !fault.maybePhoto) ? "front" : "back";
  }

  private noteCutOff(job: Upload, attempt: Attempt): void {
    const { entry } = job;
    const cutOffs = addCutOff(entry, attempt);
    entry.cutOffs = cutOffs;
    if (keepsBeingCutOff(entry))
      this.parts.jobs.defer(
        job,
        "the link keeps breaking before the file is through",
        cutOffs.withoutGain - 1,
      );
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
