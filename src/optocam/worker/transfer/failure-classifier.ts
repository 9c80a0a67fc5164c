import { plural } from "../../../core/text.ts";
import { PhotoRefused, StoreFault } from "../../stores/store.ts";
import type { Upload } from "../jobs/job.ts";

/** This many photos refused alike, with none taken meanwhile, is the store's fault. */
const STREAK = 3;
/** How many refusals to sit through in the hope that the next photo passes. */
const PATIENCE = 32;
/** How often a photo must be the first to meet a fault before it is taken for the cause. */
const STRIKES = 3;

interface Suspect {
  job: Upload;
  refusal: PhotoRefused;
}

/** Decides whether refused photos or the store are at fault, by what happens to other photos. */
export class FailureClassifier {
  private readonly suspects: Suspect[] = [];
  private passedAt = Number.NEGATIVE_INFINITY;
  /** When the latest to start of the photos that passed did so. */
  private witnessAt = Number.NEGATIVE_INFINITY;
  /** Photos that met a fault which may be theirs, such as a 500. */
  private readonly troubled = new Map<Upload, { since: number; strikes: number }>();

  constructor(private readonly charge: (job: Upload, refusal: PhotoRefused, failedAlone: boolean) => void) {}

  private get hasPassed(): boolean {
    return Number.isFinite(this.passedAt);
  }

  get hasSeenEnough(): boolean {
    return this.suspects.length >= PATIENCE;
  }

  /** A refusal is quicker than an upload, so those under way get to finish first: one may pass. */
  isDue(isIdle: boolean, underWay: number): boolean {
    return isIdle ? this.suspects.length > 0 : this.hasSeenEnough && underWay === 0;
  }

  /**
   * Notes a fault that the photo may have caused. True if it keeps failing, and either a photo sent since
   * has passed or few share its trouble. A full disk fails every photo, but may still take a small probe.
   */
  suspect(job: Upload, isFirstToFail: boolean): boolean {
    const trouble = this.troubled.get(job) ?? { since: performance.now(), strikes: 0 };
    this.troubled.set(job, trouble);
    job.isSuspect = true;
    if (!isFirstToFail || ++trouble.strikes < STRIKES) return false;
    const isRare = this.troubled.size < STREAK && (this.hasPassed || Boolean(job.entry.failedAlone));
    return isRare || this.witnessAt > trouble.since;
  }

  convict(job: Upload, { message }: StoreFault): void {
    this.troubled.delete(job);
    this.charge(job, new PhotoRefused("fault", message), true);
  }

  passed(passer: Upload): void {
    this.troubled.delete(passer);
    this.witnessAt = Math.max(this.witnessAt, passer.startedAt ?? 0);
    this.passedAt = performance.now();
    for (const { job, refusal } of this.suspects.splice(0)) this.charge(job, refusal, true);
  }

  refused(job: Upload, refusal: PhotoRefused): void {
    job.isSuspect = true;
    if (refusal.isCertain || job.entry.failedAlone || this.passedAt >= (job.startedAt ?? 0))
      this.charge(job, refusal, true);
    else this.suspects.push({ job, refusal });
  }

  /** With no more evidence to come, charges the suspects or throws the store's fault. */
  judge(): void {
    const suspects = this.suspects.splice(0);
    for (const { refusal } of suspects) {
      const alike = suspects.filter((other) => other.refusal.code === refusal.code).length;
      if (alike < STREAK) {
        // A camera sends one photo at a time, and each would otherwise meet the limit alone.
        if (refusal.isLimit && !this.hasPassed) throw new StoreFault(refusal.message, { hint: refusal.hint });
        continue;
      }
      const message = `${plural(alike, "photo")} in a row met the same refusal. ${refusal.message}`;
      throw new StoreFault(message, { hint: refusal.hint });
    }
    for (const { job, refusal } of suspects) this.charge(job, refusal, false);
  }
}
