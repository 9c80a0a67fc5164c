const SMALLEST_BYTES = 64 * 1024;
const FIRST_BYTES = 256 * 1024;
/** OpenSSH takes no more than 2 MiB ahead. */
const LARGEST_BYTES = 2 * 1024 * 1024;
/** How much longer than a bare round trip an answer may take. */
const QUEUE_MS = 100;

/**
 * Limits the bytes that are on their way in one direction. All requests share one connection, so a small one
 * waits behind every byte sent before it. The window grows while answers are prompt, which fills a distant
 * link, and shrinks when they are late, which keeps the queue short on a narrow one.
 */
export class RequestWindow {
  private size = FIRST_BYTES;
  private inFlight = 0;
  private quickestMs = Number.POSITIVE_INFINITY;
  private readonly waiting: { bytes: number; start(): void }[] = [];

  /** Whether the link has lately carried many times `bytes` in one round trip. */
  isWideFor(bytes: number): boolean {
    return this.size >= Math.max(8 * bytes, 2 * FIRST_BYTES);
  }

  /** Waits for room, in turn. Gives the function to call once the request has been answered or has failed. */
  async reserve(bytes: number): Promise<() => void> {
    await new Promise<void>((start) => {
      this.waiting.push({ bytes, start });
      this.admit();
    });
    const sentAt = performance.now();
    return () => {
      const ms = performance.now() - sentAt;
      this.quickestMs = Math.min(this.quickestMs, ms);
      const change = ms <= this.quickestMs + QUEUE_MS ? 2 * bytes : -bytes / 2;
      // An unused window proves nothing about the link.
      if (change < 0 || 2 * this.inFlight >= this.size || this.waiting.length > 0)
        this.size = Math.min(Math.max(this.size + change, SMALLEST_BYTES), LARGEST_BYTES);
      this.inFlight -= bytes;
      this.admit();
    };
  }

  private admit(): void {
    for (let [next] = this.waiting; next && this.inFlight + next.bytes <= this.size; [next] = this.waiting) {
      this.waiting.shift();
      this.inFlight += next.bytes;
      next.start();
    }
  }
}
