import { STALL_MS, Stalled } from "../../stores/stall.ts";
import { StoreFault } from "../../stores/store.ts";

/** Pauses after each store fault in a row. When they run out, the store is down. */
const PAUSES_MS = [100, 200, 400, 800, 1600];

/** When the store may be tried again after a fault. */
export class StoreBackoff {
  private faultsInRow = 0;
  private failingSince = 0;
  private pausedAt = 0;
  private pausedUntil = 0;

  get isPaused(): boolean {
    return this.remainingMs > 0;
  }

  get remainingMs(): number {
    return this.pausedUntil - performance.now();
  }

  /** The store has not worked since its last fault. */
  get isFailing(): boolean {
    return this.faultsInRow > 0;
  }

  /** Transfers that were under way at the last pause fail for the same reason, and count only once. */
  isNewFault(transferBeganAt: number): boolean {
    return transferBeganAt >= this.pausedAt;
  }

  noteSuccess(): void {
    this.faultsInRow = 0;
  }

  /** Gives the length of the pause, or nothing if the store has failed too often or for too long. */
  noteFault(fault: StoreFault, isNew: boolean): number | undefined {
    if (fault instanceof Stalled || fault.isLasting) return undefined;
    const now = performance.now();
    if (this.faultsInRow === 0) this.failingSince = now;
    const backoff = isNew ? PAUSES_MS[this.faultsInRow++] : 0;
    const pauseMs = Math.max(backoff ?? 0, fault.retryAfterMs ?? 0);
    if (backoff === undefined || now + pauseMs - this.failingSince > STALL_MS) return undefined;
    this.pausedUntil = Math.max(this.pausedUntil, now + pauseMs);
    if (isNew) this.pausedAt = now;
    return pauseMs;
  }

  /** The link carried bytes before it broke. It may be back already, so there is no pause. */
  noteCutOff(): void {
    this.faultsInRow = 0;
    this.pausedAt = performance.now();
  }

  /** Honours a Retry-After that an earlier run was given. */
  pauseFor(ms: number): void {
    this.pausedUntil = performance.now() + ms;
  }

  /** Throws if the store is to be left alone for longer than is worth waiting here. */
  checkPause(storeLabel: string): void {
    const retryAfterMs = this.remainingMs;
    if (retryAfterMs <= STALL_MS) return;
    throw new StoreFault(`The store ${storeLabel} asked to be left alone for a while.`, {
      retryAfterMs,
      hint: `Try again in ${Math.ceil(retryAfterMs / 1000)} s.`,
    });
  }
}
