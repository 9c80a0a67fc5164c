import { KEPT_BYTES } from "../../photos/reading.ts";
import type { Upload } from "../jobs/job.ts";
import type { Window } from "../window.ts";

const MAX_MEMORY_BYTES = 16 * 1024 * 1024;
/** Counting those that have been sent, and only wait for a remote store to check and name them. */
const RUNNING_PER_TRANSFER = 3;
const OVERTAKE_RATIO = 4;

/** A larger file is streamed, but still counts for enough to keep such transfers few. */
const memoryOf = ({ entry }: Upload) => Math.min(entry.photo.size, KEPT_BYTES);

/** The transfers under way, and whether there is room for another. */
export class TransferSlots {
  private readonly running = new Set<Upload>();
  /** Those of the running transfers whose bytes the store has not confirmed yet. */
  private readonly onLink = new Set<Upload>();
  private bytesOnLink = 0;
  private bytesInMemory = 0;
  private freshRunning = 0;

  /** With `reservesSlot`, the last slot is kept for a photo that has yet to be taken. */
  constructor(
    private readonly concurrency: number,
    private readonly window: Window,
    private readonly reservesSlot: boolean,
  ) {}

  get size(): number {
    return this.running.size;
  }

  hasRoomFor(job: Upload): boolean {
    const { concurrency, onLink, running } = this;
    if (running.size === 0) return true;
    if (onLink.size >= concurrency || running.size >= concurrency * RUNNING_PER_TRANSFER) return false;
    const isUrgent = job.entry.isFresh && this.freshRunning === 0;
    const isLastSlot = concurrency > 1 && onLink.size === concurrency - 1;
    if (this.reservesSlot && isLastSlot && this.freshRunning === 0 && !isUrgent) return false;
    if (this.mayOvertake(job)) return true;
    return (
      this.bytesOnLink < this.window.size &&
      (isUrgent || this.bytesInMemory + memoryOf(job) <= MAX_MEMORY_BYTES)
    );
  }

  /** A fresh photo need not wait for a long video: one may go beside files that are all much larger. */
  private mayOvertake({ entry }: Upload): boolean {
    const isMuchLarger = (other: Upload) => other.entry.photo.size >= entry.photo.size * OVERTAKE_RATIO;
    return entry.isFresh && this.onLink.size > 0 && [...this.onLink].every(isMuchLarger);
  }

  enter(job: Upload): void {
    this.running.add(job);
    this.onLink.add(job);
    this.bytesOnLink += job.entry.photo.size;
    this.bytesInMemory += memoryOf(job);
    if (job.entry.isFresh) this.freshRunning++;
  }

  /** False if it had left the link already. */
  leaveLink(job: Upload): boolean {
    if (!this.onLink.delete(job)) return false;
    this.bytesOnLink -= job.entry.photo.size;
    return true;
  }

  leave(job: Upload): void {
    this.leaveLink(job);
    this.running.delete(job);
    this.bytesInMemory -= memoryOf(job);
    if (job.entry.isFresh) this.freshRunning--;
  }
}
