/** Node's timers can be this far off. */
const TIMER_ERROR_MS = 1.5;
/** The kernel lets a sleep run about this much over. */
const SLEEP_ERROR_MS = 0.1;
const neverSignalled = new Int32Array(new SharedArrayBuffer(4));

/** A timer good to microseconds, since a whole exchange takes about two of Node's timer ticks. */
export class PreciseTimer {
  private timer: NodeJS.Timeout | undefined;
  private immediate: NodeJS.Immediate | undefined;

  constructor(private readonly fire: () => void) {}

  /** Replaces any earlier setting. It may fire early, and never fires for Infinity. */
  set(time: number): void {
    clearTimeout(this.timer);
    clearImmediate(this.immediate);
    if (time === Infinity) return;
    const remaining = time - performance.now();
    if (remaining > TIMER_ERROR_MS + 1)
      this.timer = setTimeout(this.fire, Math.min(remaining - TIMER_ERROR_MS, 60_000));
    else this.immediate = setImmediate(() => this.sleepUntil(time));
  }

  private sleepUntil(time: number): void {
    Atomics.wait(neverSignalled, 0, 0, time - performance.now() - SLEEP_ERROR_MS);
    while (performance.now() < time);
    this.fire();
  }
}
