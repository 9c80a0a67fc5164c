import { setMaxListeners } from "node:events";
import { StoreFault, type Transfer } from "./store.ts";

/** Leaves time to hand work back and report within 15 s of the last progress. */
export const STALL_MS = 10_000;
/** Transfers share one link, so one may starve for a while as long as others move. */
const STARVED_MS = 6 * STALL_MS;
const TICK_MS = 250;

export class Stalled extends StoreFault {}

interface Watched {
  movedAt: number;
  reject(reason: unknown): void;
}

function sharedController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

/**
 * Puts a deadline on silence, not on total time. A stall ends every operation under way, so they share
 * one signal. An operation that ignores it is left behind.
 */
export class StallGuard {
  private readonly watched = new Set<Watched>();
  private controller = sharedController();
  private timer: NodeJS.Timeout | undefined;
  /** Counts ticks rather than reading a clock, so that a pause of this process is not the store's fault. */
  private now = 0;
  private movedAt = 0;

  constructor(
    private readonly label: string,
    private readonly stallMs = STALL_MS,
  ) {}

  run<T>(operation: (transfer: Transfer) => Promise<T>, onProgress?: (bytes: number) => void): Promise<T> {
    if (this.watched.size === 0) this.movedAt = this.now;
    this.timer ??= setInterval(() => this.tick(), TICK_MS);
    return new Promise<T>((resolve, reject) => {
      const watched: Watched = { movedAt: this.now, reject };
      const moved = (bytes: number) => {
        watched.movedAt = this.movedAt = this.now;
        onProgress?.(bytes);
      };
      this.watched.add(watched);
      const working = operation({ signal: this.controller.signal, onProgress: moved });
      const forget = () => this.watched.delete(watched);
      working.then(forget, forget);
      working.then(resolve, reject);
    });
  }

  /** Ends every operation under way. */
  abort(reason: unknown): void {
    const { controller } = this;
    this.controller = sharedController();
    for (const { reject } of this.watched) reject(reason);
    this.watched.clear();
    controller.abort(reason);
  }

  private tick(): void {
    this.now += TICK_MS;
    const isStalled = ({ movedAt }: Watched) =>
      this.now - this.movedAt >= this.stallMs || this.now - movedAt >= STARVED_MS;
    if ([...this.watched].some(isStalled)) {
      this.abort(
        new Stalled(`The store ${this.label} has not responded for ${this.stallMs / 1000} s.`, {
          hint: "Check the link and the machine that holds the store. Nothing is lost.",
        }),
      );
    }
    if (this.watched.size > 0) return;
    clearInterval(this.timer);
    this.timer = undefined;
  }
}
