/** The defaults of the library, and of the commands' flags. */
export const DEFAULTS = {
  stream: "optocam:queue",
  group: "pi-zero",
  consumer: "worker-01",
  concurrency: 16,
  maxBacklog: 10_000,
  maxRetries: 5,
  retryDelay: 5000,
  minIdle: 10_000,
  settle: 60_000,
  rescan: 60_000,
  warnAfter: 3_600_000,
  cacheSize: 32 * 1024 * 1024,
};

/** The smallest and largest value of each count. */
export const RANGES = {
  concurrency: [1, 64],
  maxBacklog: [1, 10_000_000],
  maxRetries: [1, 1000],
} as const;
