import type { ManifestKeeper } from "../../manifest/keeper.ts";
import { FileChanged, Unreadable } from "../../photos/reading.ts";
import { Stalled } from "../../stores/stall.ts";
import { PhotoRefused, StoreFault } from "../../stores/store.ts";
import type { Upload } from "../jobs/job.ts";
import type { JobTable } from "../jobs/job-table.ts";
import type { Log } from "../settings.ts";
import { type Attempt, addCutOff, keepsBeingCutOff } from "./cut-offs.ts";
import { FailureClassifier } from "./failure-classifier.ts";
import type { Lanes } from "./lanes.ts";
import { SendOrder } from "./send-order.ts";
import { TransferSlots } from "./slots.ts";
import { StoreBackoff } from "./store-backoff.ts";
import { takesFileAsLarge, takesOtherFile } from "./store-probe.ts";
import { Uploader, type UploaderParts } from "./uploader.ts";

/** A connection that breaks sooner than this may be the server's way of refusing the photo. */
const SHORTEST_CUT_OFF_MS = 1000;

interface Parts extends UploaderParts {
  jobs: JobTable;
  manifest: ManifestKeeper;
  log: Log;
  isEndless: boolean;
  onFileChanged(job: Upload): void;
  /** Another upload may be able to start. */
  onRoom(): void;
}

/** Takes `locked` jobs through `sending` to their result. */
export class Transfers {
  readonly order: SendOrder;
  readonly lanes: Lanes;
  readonly backoff = new StoreBackoff();
  readonly classifier: FailureClassifier;
  /** How many have begun so far. */
  started = 0;
  private readonly slots: TransferSlots;
  private readonly uploader: Uploader;
  private hasStoredInSpell = false;

  constructor(private readonly parts: Parts) {
    this.order = new SendOrder(parts.storeWindow);
    this.lanes = this.order.lanes;
    this.uploader = new Uploader(parts);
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

  abort(reason: Error): void {
    this.uploader.abort(reason);
  }

  /** The next upload that may start now. */
  next(): Upload | undefined {
    const { classifier, backoff, slots } = this;
    // After a fault, one transfer at a time finds out whether the store is back.
    if (classifier.isFull || backoff.isPaused || (backoff.isFailing && slots.size > 0)) return undefined;
    return this.order.take((job) => slots.hasRoomFor(job));
  }

  /** Rejects only with what should end the session. */
  async send(job: Upload): Promise<void> {
    const { jobs, manifest, onFileChanged, onRoom } = this.parts;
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
      // After Redis has lost its records, only the manifest knows what was forgotten.
      if (await manifest.prepare()) job.entry.isIndexed = true;
      const onLinkFree = () => this.slots.leaveLink(job) && onRoom();
      jobs.finish(job, await this.uploader.upload(job.entry, attempt, onLinkFree));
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
    if (retryAt) this.order.searchAgain();
  }

  /** Fails the photo if it is the cause. Otherwise pauses, and gives the place in its lane to try it again from. */
  private async handleFault(job: Upload, fault: StoreFault, attempt: Attempt) {
    const { storeWindow, totals, log } = this.parts;
    const { backoff, classifier } = this;
    job.entry.mayBeStored ||= attempt.sentBytes + (attempt.resumedAt ?? 0) >= job.entry.photo.size;
    const isNew = backoff.isNewFault(attempt.beganAt);
    const hadBegun = attempt.sentBytes > 0 && performance.now() - attempt.beganAt >= SHORTEST_CUT_OFF_MS;
    const wasCutOff = fault.isLinkFault && hadBegun;
    if (fault.isLinkFault) this.hasStoredInSpell = false;
    const isLinkPoor = fault.isLinkFault && classifier.noteLinkFault(job);
    const maybePhoto = fault.maybePhoto && !fault.isLasting && !wasCutOff && !isLinkPoor;
    const keepsFailing = maybePhoto && classifier.noteFault(job, isNew);
    if (keepsFailing && (await takesOtherFile(this.parts, job.entry.photo.size, fault))) {
      backoff.noteSuccess();
      classifier.attributeToPhoto(job, fault);
      return undefined;
    }
    if (isNew && attempt.sentBytes > 0) storeWindow.reset();
    if (wasCutOff) this.noteCutOff(job, fault, attempt);
    const ms = wasCutOff ? 0 : backoff.noteFault(fault, isNew);
    if (ms === undefined) {
      if (!maybePhoto || !(await this.isStoreWorking(job, fault))) throw fault;
    } else if (isNew) {
      totals.errorMet("store");
      log("info", "store_paused", { ms, reason: fault.message });
    }
    // A file that the link failed keeps its turn, and with it the part that the store may have.
    return wasCutOff || (fault.isLinkFault && !fault.maybePhoto) ? "front" : "back";
  }

  private noteCutOff(job: Upload, fault: StoreFault, attempt: Attempt): void {
    const { entry } = job;
    const cutOffs = addCutOff(entry, attempt);
    entry.cutOffs = cutOffs;
    if (keepsBeingCutOff(entry))
      this.parts.jobs.defer(
        job,
        "the link keeps breaking before the file is through",
        cutOffs.withoutGain - 1,
      );
    if (fault instanceof Stalled) throw fault;
    this.backoff.noteCutOff();
  }

  /** The last test before the store is given up on. If only failing photos are left, nothing else can show that it works. */
  private async isStoreWorking(job: Upload, fault: StoreFault): Promise<boolean> {
    const beganAt = performance.now();
    if (!this.classifier.haveOthersPassed(job)) return false;
    if (!(await takesFileAsLarge(this.parts, job.entry.photo.size, fault))) return false;
    this.backoff.noteSuccess();
    this.classifier.noteLargeProbe(beganAt);
    return true;
  }
}
