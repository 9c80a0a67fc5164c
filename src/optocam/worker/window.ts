// The worker's one pacing rule: have no more under way on a link than that link has been seen to finish in
// about two seconds. Only work that the far end has confirmed counts, so buffers on the way cannot make a
// link look fast. A quick answer can only widen the window, since a small request takes a round trip on any
// link; a slow answer sets it anew. The link to Redis has a window in entries, and the store's in bytes.

const MIB = 1024 * 1024;

interface Bounds {
  /** How much of the link's time the window holds. */
  spanMs: number;
  initial: number;
  min: number;
  max: number;
}

export class Window {
  private current: number;
  private confirmed = 0;

  constructor(private readonly bounds: Bounds) {
    this.current = bounds.initial;
  }

  get size(): number {
    return this.current;
  }

  /** Call when work is sent. Call what it gives, with the amount, when the far end has confirmed it. */
  begin(): (amount: number) => void {
    const { spanMs, min, max } = this.bounds;
    const began = performance.now();
    const confirmedBefore = this.confirmed;
    return (amount) => {
      this.confirmed += amount;
      const ms = Math.max(performance.now() - began, 1);
      // Everything that was confirmed meanwhile shared the link with this.
      const seen = Math.round(((this.confirmed - confirmedBefore) * spanMs) / ms);
      const size = ms < spanMs ? Math.max(this.current, seen) : seen;
      this.current = Math.min(Math.max(size, min), max);
    };
  }

  /** After a fault, the link has to prove itself again. */
  reset(): void {
    this.current = this.bounds.min;
  }
}

/** Queueing and committing each get a second of the link, and heartbeats wait behind both. */
export const redisWindow = () => new Window({ spanMs: 1000, initial: 128, min: 128, max: 2000 });

/** At its smallest, it lets one photo through at a time. */
export const storeWindow = (initial = MIB) =>
  new Window({ spanMs: 2000, initial: Math.min(initial, MIB), min: 1, max: 1024 * MIB });
