import { plural } from "../../cli/text.ts";
import { type Refusal, StoreFault } from "../stores/store.ts";
import type { Upload } from "./job.ts";

/** This many photos refused alike, with none taken meanwhile, is the store's fault. */
const STREAK = 3;
/** How many refusals to sit through in the hope that the next photo passes. */
const PATIENCE = 32;

interface Suspect {
  job: Upload;
  refusal: Refusal;
}

/** Decides whether refused photos or the store are at fault, by what happens to other photos. */
export class Blame {
  private readonly suspects: Suspect[] = [];
  private passedAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly charge: (job: Upload, refusal: Refusal, failedAlone: boolean) => void) {}

  get hasPassed(): boolean {
    return Number.isFinite(this.passedAt);
  }

  isDue(isIdle: boolean): boolean {
    return this.suspects.length >= (isIdle ? 1 : PATIENCE);
  }

  passed(): void {
    this.passedAt = performance.now();
    for (const { job, refusal } of this.suspects.splice(0)) this.charge(job, refusal, true);
  }

  refused(job: Upload, refusal: Refusal): void {
    if (job.entry.failedAlone || this.passedAt >= (job.startedAt ?? 0)) this.charge(job, refusal, true);
    else this.suspects.push({ job, refusal });
  }

  /** With no more evidence to come, charges the suspects or throws the store's fault. */
  judge(): void {
    const suspects = this.suspects.splice(0);
    for (const { refusal } of suspects) {
      const alike = suspects.filter((other) => other.refusal.code === refusal.code).length;
      if (alike < STREAK) continue;
      const message = `${plural(alike, "photo")} in a row met the same refusal. ${refusal.message}`;
      throw new StoreFault(message, { hint: refusal.hint });
    }
    for (const { job, refusal } of suspects) this.charge(job, refusal, false);
  }
}
