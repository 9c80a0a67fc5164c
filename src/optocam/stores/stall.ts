import { setMaxListeners } from "node:events";
import { StoreFault, type Transfer } from "./store.ts";

/** Leaves time to release the claimed entries and report within 15 s of the last progress. */
export const STALL_MS = 10_000;
/** How long a half-sent photo waits for a silent network link. TCP picks up where it was, once the link is back. */
export const FADE_MS = 60_000;
/** Transfers share one link, so one may get nothing for this long while others move. */
const STARVED_MS = 2 * FADE_MS;
const TICK_MS = 250;

export class Stalled extends StoreFault {}

/** What a worker aborts its own requests with. It is no fault of the store's. */
export class Stopped extends Error {}

/** The store is away or busy, which says nothing about what it was asked for. */
export const isOutage = (error: unknown) =>
  error instanceof Stalled ||
  (error instanceof StoreFault && (error.isLinkFault || Boolean(error.retryAfterMs) || error.status === 503));

interface Operation {
  movedAt: number;
  hasSentBytes: boolean;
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
  private readonly operations = new Set<Operation>();
  private readonly stallMs: number;
  private readonly fadeMs: number;
  private controller = sharedController();
  private timer: NodeJS.Timeout | undefined;
  /** Counts ticks rather than reading a clock, so that a pause of this process is not the store's fault. */
  private now = 0;
  private movedAt = 0;

  /** `fadeMs` takes the place of `stallMs` while an operation that has sent bytes is under way. */
  constructor(
    private readonly label: string,
    { stallMs = STALL_MS, fadeMs = 0 } = {},
  ) {
    this.stallMs = stallMs;
    this.fadeMs = fadeMs;
  }

  /** Whether a silence would now be waited out as a fade. */
  get isRidingOut(): boolean {
    return this.fadeMs > 0 && [...this.operations].some(({ hasSentBytes }) => hasSentBytes);
  }

  run<T>(work: (transfer: Transfer) => Promise<T>, onProgress?: (bytes: number) => void): Promise<T> {
    if (this.operations.size === 0) this.movedAt = this.now;
    this.timer ??= setInterval(() => this.tick(), TICK_MS);
    return new Promise<T>((resolve, reject) => {
      const operation: Operation = { movedAt: this.now, hasSentBytes: false, reject };
      const moved = (bytes: number) => {
        operation.movedAt = this.movedAt = this.now;
        operation.hasSentBytes ||= bytes > 0;
        onProgress?.(bytes);
      };
      this.operations.add(operation);
      const working = work({ signal: this.controller.signal, onProgress: moved });
      const forget = () => this.operations.delete(operation);
      working.then(forget, forget);
      working.then(resolve, reject);
    });
  }

  /** Ends every operation under way. */
  abort(reason: unknown): void {
    const { controller } = this;
    this.controller = sharedController();
    for (const { reject } of this.operations) reject(reason);
    this.operations.clear();
    controller.abort(reason);
  }

  private tick(): void {
    this.now += TICK_MS;
    const limitMs = this.isRidingOut ? this.fadeMs : this.stallMs;
    const isStalled = ({ movedAt }: Operation) =>
      this.now - this.movedAt >= limitMs || this.now - movedAt >= STARVED_MS;
    if ([...this.operations].some(isStalled)) {
      this.abort(
        new Stalled(`The store ${this.label} has not responded for ${limitMs / 1000} s.`, {
          hint: "Check the link and the machine that holds the store. Nothing is lost.",
          isLinkFault: true,
        }),
      );
    }
    if (this.operations.size > 0) return;
    clearInterval(this.timer);
    this.timer = undefined;
  }
}
