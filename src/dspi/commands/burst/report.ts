import type { Output } from "../../../cli/output.ts";
import { Failure } from "../../../core/failure.ts";
import type { Paint } from "../../../core/paint.ts";
import { plural } from "../../../core/text.ts";
import { drawHistogram, drawSummaries } from "../../burst/report.ts";
import { drawTimeline, timelineOf } from "../../burst/timeline.ts";
import { type BurstSummary, isFaultless } from "../../burst/totals.ts";
import type { Collision } from "../../burst/unqueued.ts";

function faultsIn({ requests, outcomes, mismatched, duplicates, first_error }: BurstSummary): string {
  const failures = requests - (outcomes.ok ?? 0);
  const faults = [
    mismatched > 0 && `${mismatched} got another's answer`,
    duplicates > 0 && `${duplicates} got a second answer`,
    failures > 0 && `${failures} did not succeed`,
  ];
  return `Of ${plural(requests, "request")}, ${faults.filter(Boolean).join(" and ")}.${first_error ? ` The first error: ${first_error}` : ""}`;
}

interface BurstResult {
  request_id: string;
  queued: BurstSummary | undefined;
  unqueued: BurstSummary | undefined;
  collision?: Collision | undefined;
  unrestored?: string[];
  wasStopped: boolean;
  logFailure: Failure | undefined;
}

/** Prints what a burst found, and chooses its outcome. */
export async function report(
  io: Output,
  { request_id, queued, unqueued, collision, unrestored = [], wasStopped, logFailure }: BurstResult,
): Promise<void> {
  const faulty = [queued, unqueued].find((summary) => summary && !isFaultless(summary));
  const main = (faulty ?? queued ?? unqueued) as BurstSummary;
  const both = queued && unqueued && { safe: queued, unsafe: unqueued };
  const timeline = collision && timelineOf(collision);
  const fields = { request_id, ...main, ...both, collision: timeline, unrestored };
  const { active, wanted } = collision?.ended ?? {};
  const render = (paint: Paint) =>
    [
      timeline && drawTimeline(paint, timeline),
      active !== wanted &&
        paint.red(`The last caller asked for slot ${wanted}, and the device ended on slot ${active}.`),
      drawSummaries(
        paint,
        both
          ? [
              ["NO QUEUE", both.unsafe],
              ["ONE OWNER", both.safe],
            ]
          : [["", main]],
      ),
      !both && main.requests > 0 && drawHistogram(paint, main),
    ]
      .filter(Boolean)
      .join("\n\n");
  const fail = (failure: Failure) => io.fail(failure.with(fields), { render });
  if (unrestored.length > 0)
    return fail(new Failure("failed", `Unsaved edits could not be put back in: ${unrestored.join(", ")}.`));
  if (logFailure) return fail(logFailure);
  if (wasStopped) return fail(new Failure("cancelled", `Stopped after ${plural(main.requests, "request")}.`));
  if (!faulty) return io.result(fields, render);
  const hint =
    faulty === unqueued
      ? "This is what a backend with no queue does. 'dspi serve' is one with a queue."
      : "--log names each request, for 'dspi trace ID'.";
  return fail(
    new Failure("failed", `${faulty === unqueued ? "With no queue: " : ""}${faultsIn(faulty)}`, { hint }),
  );
}
