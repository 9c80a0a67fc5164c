import type { Upload } from "../jobs/job.ts";

/** While both lanes have work, every fourth transfer is the slow lane's. */
const SLOW_TURN = 4;

/** Uploads that are ready to start: fresh photos newest first, the rest in their order. */
export class Lanes {
  /** Sorted with the newest last. */
  private readonly fast: Upload[] = [];
  private readonly slow: Upload[] = [];
  private turn = 0;

  get size(): number {
    return this.fast.length + this.slow.length;
  }

  /** When the newest waiting fresh photo was taken. */
  get newest(): number {
    return this.fast.at(-1)?.entry.takenAt ?? 0;
  }

  add(job: Upload, place: "by age" | "front" | "back" = "by age"): void {
    if (place === "front") this.slow.unshift(job);
    else if (place === "back" || !job.entry.isFresh) this.slow.push(job);
    else {
      const before = this.fast.findLastIndex(({ entry }) => entry.takenAt <= job.entry.takenAt);
      this.fast.splice(before + 1, 0, job);
    }
  }

  /** The first upload of each lane, beginning with the lane whose turn it is. */
  heads(): Upload[] {
    const heads = [this.fast.at(-1), this.slow[0]].filter((job) => job !== undefined);
    return this.turn >= SLOW_TURN - 1 ? heads.reverse() : heads;
  }

  all(): Upload[] {
    return [...this.fast.toReversed(), ...this.slow];
  }

  take(job: Upload): Upload {
    const inFast = this.fast.lastIndexOf(job);
    if (inFast >= 0) this.fast.splice(inFast, 1);
    else this.slow.splice(this.slow.indexOf(job), 1);
    this.turn = inFast >= 0 ? this.turn + 1 : 0;
    return job;
  }

  clear(): void {
    this.fast.length = this.slow.length = 0;
  }
}
