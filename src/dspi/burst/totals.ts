import type { Outcome } from "../../core/failure.ts";

/** One request of a burst. Times are milliseconds since 1970. */
export interface RequestResult {
  id: string;
  /** The preset, or what was read. */
  asked: string;
  start: number;
  end: number;
  /** What the caller was told. */
  outcome: Outcome;
  /** The caller was given the answer to another request. */
  mismatched: boolean;
  message?: string | undefined;
}

export const clock = () => performance.timeOrigin + performance.now();

const HISTOGRAM_BARS = 8;
const NARROWEST_BAR_MS = 0.2;
const rounded = (value: number) => Math.round(value * 100) / 100;

export function percentile(sorted: ArrayLike<number>, share: number): number {
  return rounded(sorted[Math.max(0, Math.ceil(share * sorted.length) - 1)] ?? 0);
}

function histogram(sorted: Float64Array): { up_to_ms: number; count: number }[] {
  const [low = 0, high = 0] = [sorted[0], sorted.at(-1)];
  const bars = Math.min(HISTOGRAM_BARS, sorted.length, Math.ceil((high - low) / NARROWEST_BAR_MS) || 1);
  const counts = Array<number>(bars).fill(0);
  for (const ms of sorted) {
    const bar = Math.min(bars - 1, Math.floor(((ms - low) / (high - low || 1)) * bars));
    counts[bar] = (counts[bar] ?? 0) + 1;
  }
  return counts.map((count, bar) => ({ up_to_ms: rounded(low + ((high - low) * (bar + 1)) / bars), count }));
}

export type BurstSummary = ReturnType<BurstTotals["summary"]>;

/** The sums over a burst. It keeps one number for each request. */
export class BurstTotals {
  /** The time spent on requests, without what comes before and between rounds. */
  busyMs = 0;
  /** Answers for a request that already had one. */
  duplicates = 0;
  private readonly latencies: Float64Array;
  private readonly outcomes: Partial<Record<Outcome, number>> = {};
  private requests = 0;
  private mismatched = 0;
  private firstError: string | undefined;

  constructor(
    capacity: number,
    private readonly onResult?: (result: RequestResult) => void,
  ) {
    this.latencies = new Float64Array(capacity);
  }

  add(result: RequestResult): void {
    this.latencies[this.requests++] = result.end - result.start;
    this.outcomes[result.outcome] = (this.outcomes[result.outcome] ?? 0) + 1;
    if (result.mismatched) this.mismatched++;
    this.firstError ??= result.message;
    this.onResult?.(result);
  }

  summary() {
    const { requests, outcomes, mismatched, duplicates } = this;
    const sorted = this.latencies.subarray(0, requests).sort();
    const at = (share: number) => percentile(sorted, share);
    return {
      requests,
      outcomes,
      mismatched,
      duplicates,
      per_second: rounded((requests * 1000) / (this.busyMs || 1)),
      latency_ms: { min: at(0), p50: at(0.5), p90: at(0.9), p99: at(0.99), max: at(1) },
      histogram: histogram(sorted),
      first_error: this.firstError,
    };
  }
}

export const isFaultless = ({ requests, outcomes, mismatched, duplicates }: BurstSummary) =>
  (outcomes.ok ?? 0) === requests && mismatched === 0 && duplicates === 0;
