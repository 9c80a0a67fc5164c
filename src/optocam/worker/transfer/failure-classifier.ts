import { plural } from "../../../core/text.ts";
import { PhotoRefused, StoreFault } from "../../stores/store.ts";
import type { Job, Upload } from "../jobs/job.ts";

/** This many photos refused alike, with none stored meanwhile, is the store's fault. */
const SAME_FAILURES = 3;
/** How many refusals to collect in the hope that the next photo is stored. */
const MAX_UNDECIDED = 32;
/** How often a photo must be the first to meet a fault before it is taken for the cause. */
const FAULTS_PER_PHOTO = 3;

type FailPhoto = (job: Upload, refusal: PhotoRefused, failedAlone: boolean) => void;

/** Decides whether a failure is the photo's or the store's, by what happens to other photos. */
export class FailureClassifier {
  private readonly undecided: { job: Upload; refusal: PhotoRefused }[] = [];
  /** Photos that met a fault which they may have caused, such as a 500. */
  private readonly faulted = new Map<Job, { since: number; faultCount: number }>();
  /** When a photo was last stored, and the latest time at which a transfer began that shows the store to work. */
  private readonly lastSuccess = { endedAt: Number.NEGATIVE_INFINITY, beganAt: Number.NEGATIVE_INFINITY };
  private readonly metLinkFault = new WeakSet<Job>();
  private isLinkPoor = false;

  /** `failPhoto` uses up one of a photo's retries. */
  constructor(private readonly failPhoto: FailPhoto) {}

  private get hasStoredAny(): boolean {
    return Number.isFinite(this.lastSuccess.endedAt);
  }

  /** No more transfers should start until `decide` has run. */
  get isFull(): boolean {
    return this.undecided.length >= MAX_UNDECIDED;
  }

  get hasUndecided(): boolean {
    return this.undecided.length > 0;
  }

  mayBeAtFault(job: Job): boolean {
    return job.state.name === "refused" || this.faulted.has(job);
  }

  /**
   * Notes a fault that the photo may have caused. True if it keeps failing, and either a photo sent since
   * has been stored or few others fail.
   */
  noteFault(job: Upload, isFirstToFail: boolean): boolean {
    const record = this.faulted.get(job) ?? { since: performance.now(), faultCount: 0 };
    this.faulted.set(job, record);
    if (!isFirstToFail || ++record.faultCount < FAULTS_PER_PHOTO) return false;
    const isRare = this.faulted.size < SAME_FAILURES && this.haveOthersPassed(job);
    return isRare || this.lastSuccess.beganAt > record.since;
  }

  /** True if the link has also broken under a photo that was stored later. This one is then no more likely the cause. */
  noteLinkFault(job: Upload): boolean {
    this.metLinkFault.add(job);
    return this.isLinkPoor;
  }

  /** The store has taken other photos, in this session or when this one failed before. */
  haveOthersPassed(job: Upload): boolean {
    return this.hasStoredAny || Boolean(job.entry.failedAlone);
  }

  /** The store has taken a test file like a photo that keeps failing. That shows as much as a stored photo does. */
  noteLargeProbe(beganAt: number): void {
    this.lastSuccess.beganAt = Math.max(this.lastSuccess.beganAt, beganAt);
  }

  attributeToPhoto(job: Upload, { message }: StoreFault): void {
    this.faulted.delete(job);
    this.failPhoto(job, new PhotoRefused("fault", message), true);
  }

  /** The store works, so the refusals so far were the photos' own. */
  noteSuccess(stored: Upload, beganAt: number): void {
    this.faulted.delete(stored);
    this.isLinkPoor ||= this.metLinkFault.has(stored);
    this.lastSuccess.beganAt = Math.max(this.lastSuccess.beganAt, beganAt);
    this.lastSuccess.endedAt = performance.now();
    for (const { job, refusal } of this.undecided.splice(0)) this.failPhoto(job, refusal, true);
  }

  noteRefusal(job: Upload, refusal: PhotoRefused, beganAt: number): void {
    if (refusal.isCertain || job.entry.failedAlone || this.lastSuccess.endedAt >= beganAt)
      this.failPhoto(job, refusal, true);
    else this.undecided.push({ job, refusal });
  }

  /** With no more evidence to come, fails the refused photos or throws the store's fault. */
  decide(): void {
    const refused = this.undecided.splice(0);
    for (const { refusal } of refused) {
      const { code, message, hint, isLimit } = refusal;
      const alike = refused.filter((other) => other.refusal.code === code).length;
      if (alike >= SAME_FAILURES)
        throw new StoreFault(`${plural(alike, "photo")} in a row met the same refusal. ${message}`, { hint });
      // A camera sends one photo at a time, so each would meet a size limit alone and become a dead letter.
      if (isLimit && !this.hasStoredAny) throw new StoreFault(message, { hint });
    }
    for (const { job, refusal } of refused) this.failPhoto(job, refusal, false);
  }
}
