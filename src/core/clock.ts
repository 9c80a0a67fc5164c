/** Milliseconds since this process started. Unlike `Date.now()`, it never jumps when the clock is set. */
export const uptimeMs = () => process.uptime() * 1000;

/** Node fires a timer at once if it is set for longer than this. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;
