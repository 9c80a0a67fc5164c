// The layout of the `stats` hash, which outlives each run.
import type { Counts } from "./commit.ts";

export const ERROR_CAUSES = ["unreadable", "refused", "bad_entry", "store", "redis"] as const;
export type ErrorCause = (typeof ERROR_CAUSES)[number];

/** Upper bounds in seconds. */
export const BUCKETS = {
  processing: [0.01, 0.05, 0.25, 1, 5, 15, 60, 300],
  latency: [0.25, 1, 5, 30, 120, 600, 3600, 21600, 86400],
};

export type Histogram = keyof typeof BUCKETS;

export function count(counts: Counts, name: string, amount = 1): void {
  counts[name] = (counts[name] ?? 0) + amount;
}

export function observe(counts: Counts, histogram: Histogram, ms: number): void {
  const seconds = Math.max(ms, 0) / 1000;
  count(counts, `${histogram}_count`);
  count(counts, `${histogram}_sum`, seconds);
  count(counts, `${histogram}_le_${BUCKETS[histogram].find((bound) => seconds <= bound) ?? "inf"}`);
}
