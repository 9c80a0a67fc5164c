// The worker's one pacing rule: have no more under way on a link than that link has been seen to finish in
// about two seconds. Only work that the far end has confirmed counts, so buffers on the way cannot make a
// link look fast. A quick answer can only widen the window, since a small request takes a round trip on any
// link; a slow answer sets it anew. The link to Redis has a window in entries, and the store's in bytes.

export const FIRST_WINDOW_BYTES = 1024 * 1024;
/** After this long with nothing confirmed, it may be another link, so a wide window narrows again. */
const STALE_MS = 10_000;

interface Bounds {
  /** How much of the link's time the window holds. */
  spanMs: number;
  initial: number;
  stale: number;
  min: number;
  max: number;
  onChange?: ((size: number) => void) | undefined;
}

export class Window {
  private current: number;
  private confirmed = 0;
  private confirmedAt = performance.now();

  constructor(private readonly bounds: Bounds) {
    this.current = bounds.initial;
  }

  get size(): number {
    const isStale = performance.now() - this.confirmedAt > STALE_MS;
    return isStale ? Math.min(this.current, this.bounds.stale) : this.current;
  }

  /** Call when work is sent. Call what it gives, with the amount, when the far end has confirmed it. */
  begin(): (amount: number) => void {
    const { spanMs } = this.bounds;
    const began = performance.now();
    const confirmedBefore = this.confirmed;
    return (amount) => {
      this.confirmed += amount;
      const ms = Math.max(performance.now() - began, 1);
      // Everything that was confirmed meanwhile shared the link with this.
      const seen = Math.round(((this.confirmed - confirmedBefore) * spanMs) / ms);
      this.resize(ms < spanMs ? Math.max(this.size, seen) : seen);
      this.confirmedAt = performance.now();
    };
  }

  /** After a fault, the link has to prove itself again. */
  reset(): void {
    this.resize(0);
  }

  private resize(size: number): void {
    const { min, max, onChange } = this.bounds;
    this.current = Math.min(Math.max(size, min), max);
    onChange?.(this.current);
  }
}

/** Queueing and committing each get a second of the link, and heartbeats wait behind both. */
export const redisWindow = () => new Window({ spanMs: 1000, initial: 128, stale: 128, min: 128, max: 2000 });

/** At its smallest, it lets one photo through at a time. */
export const storeWindow = (initial = FIRST_WINDOW_BYTES, onChange?: Bounds["onChange"]) =>
  new Window({ spanMs: 2000, initial, stale: FIRST_WINDOW_BYTES, min: 1, max: 1024 ** 3, onChange });
