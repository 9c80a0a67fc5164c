import { table } from "../../cli/table.ts";
import type { Outcome } from "../../core/failure.ts";
import type { Paint } from "../../core/paint.ts";
import type { BurstSummary } from "./totals.ts";

const BAR_WIDTH = 40;

/** One column for each mode: with the queue, and without. */
export function drawSummaries(paint: Paint, columns: [title: string, summary: BurstSummary][]): string {
  const row = (label: string, cell: (summary: BurstSummary) => string | number) => [
    paint.dim(label),
    ...columns.map(([, summary]) => cell(summary)),
  ];
  const fault = (count = 0) => (count > 0 ? paint.red(String(count)) : 0);
  const outcomes = new Set([
    "ok",
    ...columns.flatMap(([, summary]) => Object.keys(summary.outcomes)),
  ] as Outcome[]);
  return table(paint, columns.length > 1 ? ["", ...columns.map(([title]) => title)] : [], [
    row("Requests", ({ requests }) => requests),
    ...[...outcomes].map((outcome) =>
      row(`  told ${outcome}`, ({ outcomes: counts }) =>
        outcome === "ok" ? (counts.ok ?? 0) : fault(counts[outcome]),
      ),
    ),
    row("Wrong answers", ({ mismatched }) => fault(mismatched)),
    row("Second answers", ({ duplicates }) => fault(duplicates)),
    row("Per second", ({ per_second }) => per_second.toFixed(1)),
    ...(["p50", "p90", "p99", "max"] as const).map((key) =>
      row(`Latency ${key}`, ({ latency_ms }) => `${latency_ms[key].toFixed(1)} ms`),
    ),
  ]);
}

export function drawHistogram(paint: Paint, { histogram }: BurstSummary): string {
  const tallest = Math.max(...histogram.map(({ count }) => count));
  const labels = histogram.map(({ up_to_ms }) => `${up_to_ms.toFixed(1)} ms`);
  const width = Math.max(...labels.map((label) => label.length));
  return histogram
    .map(
      ({ count }, bar) =>
        `${paint.dim(`≤ ${labels[bar]?.padStart(width)}`)} ${paint.cyan("█".repeat(Math.ceil((count / tallest) * BAR_WIDTH)))} ${count}`,
    )
    .join("\n");
}
