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

  /** A fresh photo that has met a fault goes in the slow lane, so that it cannot hold up newer ones. */
  add(job: Upload, isRetry = false): void {
    if (!job.entry.isFresh || isRetry) this.slow.push(job);
    else {
      const before = this.fast.findLastIndex(({ entry }) => entry.takenAt <= job.entry.takenAt);
      this.fast.splice(before + 1, 0, job);
    }
  }

  /** Takes the upload whose turn it is, or else the other lane's, if it `fits`. */
  take(fits: (job: Upload) => boolean): Upload | undefined {
    const isSlowTurn = this.turn >= SLOW_TURN - 1;
    const slow = this.slow[0];
    const fast = this.fast.at(-1);
    if (fast && !(isSlowTurn && slow && fits(slow)) && fits(fast)) {
      this.turn++;
      return this.fast.pop();
    }
    if (!slow || !fits(slow)) return undefined;
    this.turn = 0;
    return this.slow.shift();
  }

  clear(): void {
    this.fast.length = this.slow.length = 0;
  }
}
