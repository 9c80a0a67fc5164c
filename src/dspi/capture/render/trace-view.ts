// A past request, for people.
import type { Paint } from "../../../core/paint.ts";
import { plural, printable } from "../../../core/text.ts";
import type { Comparison } from "../analyse/compare.ts";
import { overviewOf, type PastJob, stagesOf, type TraceEvent } from "../read/past-requests.ts";
import { describeFrame } from "./describe.ts";
import { hexRows, spacedHex } from "./render.ts";

export interface JobView {
  job: PastJob;
  /** Its own events, and the frames of the job that it was merged into. */
  events: TraceEvent[];
  comparisons: Comparison[] | undefined;
}

const INDENT = " ".repeat(12);
const MOST_ROWS = 4;
/** This many bytes are shown around a difference. */
const SPAN = 16;

function differenceRows(paint: Paint, { written, arrived, differsAt = 0 }: Comparison): string[] {
  if (arrived.length === 0) return [paint.red("! none of it arrived")];
  const from = Math.max(0, Math.min(differsAt - SPAN / 2, Math.max(written.length, arrived.length) - SPAN));
  const part = (bytes: Buffer) => spacedHex(bytes.subarray(from, from + SPAN));
  return [
    `wrote    ${part(written)}`,
    `arrived  ${part(arrived)}`,
    paint.red(`${" ".repeat(9 + 3 * (differsAt - from))}^^ offset ${differsAt} differs`),
  ];
}

function eventRows(paint: Paint, { events, comparisons }: JobView): string[] {
  const start = (events[0] as TraceEvent).time;
  let request: Buffer | undefined;
  return events.map((event) => {
    const { bytes: digits, ...fields } = event.fields;
    const bytes = Buffer.from(digits ?? "", "hex");
    const isFrame = bytes.length > 0 && (event.event === "written" || event.event === "response");
    if (event.event === "written") request = bytes;
    const details = isFrame
      ? describeFrame(bytes, request?.length ? request : undefined)
      : printable(
          Object.entries(fields)
            .map(([key, value]) => `${key}=${value}`)
            .join(" "),
        );
    const comparison = comparisons?.find((candidate) => candidate.event === event);
    return [
      `${paint.dim(`+${event.time - start} ms`.padStart(10))}  ${event.layer.padEnd(6)} ${paint.bold(event.event.padEnd(8))} ${details}`.trimEnd(),
      ...hexRows(paint, bytes, { isWhole: isFrame, mostRows: MOST_ROWS }),
      ...(comparison?.differsAt === undefined ? [] : differenceRows(paint, comparison)),
    ].join(`\n${INDENT}`);
  });
}

export function jobText(paint: Paint, view: JobView): string {
  const { request_id, job = "job", port = "a port", ts, result, ms, merged_into } = overviewOf(view.job);
  const stages = stagesOf(view.events);
  const { comparisons = [] } = view;
  const isIntact = comparisons.length > 0 && comparisons.every(({ differsAt }) => differsAt === undefined);
  return [
    paint.bold(
      printable(
        `${request_id}: ${job} on ${port} at ${ts}, ${result}${ms === undefined ? "" : ` in ${ms} ms`}`,
      ),
    ),
    ...(merged_into ? [printable(`It shared the load of ${merged_into}, whose frames are shown.`)] : []),
    ...eventRows(paint, view),
    `Time: ${stages.to_owner} ms to reach the owner, ${stages.in_queue} in its queue, ${stages.on_link} on the link, ${stages.between_frames} between frames.`,
    ...(isIntact
      ? [paint.green(`The capture has ${plural(comparisons.length, "frame")}, each as it was written.`)]
      : []),
  ].join("\n");
}

export const jobJson = ({ job, events, comparisons }: JobView) => ({
  ...overviewOf(job),
  stages_ms: stagesOf(events),
  events: events.map(({ time, layer, event, fields }) => ({
    ts: new Date(time).toISOString(),
    layer,
    event,
    ...fields,
  })),
  compared: comparisons?.map(({ event, written, arrived, differsAt }) => ({
    command: event.fields.command,
    written: written.toString("hex"),
    arrived: arrived.toString("hex"),
    differs_at: differsAt,
  })),
});
