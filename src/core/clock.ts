/** Milliseconds since this process started. Unlike `Date.now()`, it never jumps when the clock is set. */
export const uptimeMs = () => process.uptime() * 1000;
