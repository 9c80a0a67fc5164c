import type { Output } from "../../cli/output.ts";
import type { Define } from "../../cli/program.ts";
import { table } from "../../cli/table.ts";
import { wholeNumber } from "../../cli/values.ts";
import { Failure } from "../../core/failure.ts";
import type { Paint } from "../../core/paint.ts";
import { plural, printable } from "../../core/text.ts";
import { compareWithCapture } from "../capture/analyse/compare.ts";
import { fileInput } from "../capture/read/input.ts";
import {
  type JobFilter,
  jobsWithId,
  matchingJobs,
  overviewOf,
  withSharedFrames,
} from "../capture/read/past-requests.ts";
import { clockTime } from "../capture/render/render.ts";
import { type JobView, jobJson, jobText } from "../capture/render/trace-view.ts";
import { withPort } from "./shared/device-options.ts";
import { withSince } from "./shared/since.ts";
import { traceLines } from "./shared/trace-lines.ts";

interface Options extends JobFilter {
  port?: string;
  count: number;
  capture?: string;
}

function list(io: Output, lines: string[], options: Options): Promise<void> {
  const requests = matchingJobs(lines, options.count, options).map(overviewOf);
  const isToday = (date: Date) => date.toDateString() === new Date().toDateString();
  const when = (date: Date) =>
    `${isToday(date) ? "" : `${date.toLocaleDateString("sv")} `}${clockTime(date.getTime())}`;
  const rows = requests.map(({ ts, request_id, job = "", result, ms = "", port = "", wire_faults }) =>
    [
      when(new Date(ts)),
      request_id,
      job,
      result,
      String(ms),
      port,
      wire_faults ? plural(wire_faults, "wire fault") : "",
    ].map(printable),
  );
  return io.result({ requests }, (paint) =>
    rows.length > 0
      ? table(paint, ["TIME", "ID", "JOB", "OUTCOME", "MS", "PORT", ""], rows)
      : options.failed || options.since !== undefined
        ? "No such request is in the log."
        : "No requests are in the log yet.",
  );
}

async function show(io: Output, lines: string[], id: string, { count, capture }: Options): Promise<void> {
  const views: JobView[] = [];
  for (const job of jobsWithId(lines, id).slice(-count)) {
    const events = withSharedFrames(job, lines);
    views.push({
      job,
      events,
      comparisons: capture ? await compareWithCapture(events, fileInput(capture)) : undefined,
    });
  }
  if (views.length === 0) {
    throw new Failure("invalid", `The trace log has no request with the ID ${id}.`, {
      hint: "'dspi trace' lists the recent ones. If the owner runs as another user, add --port.",
      fields: { reason: "not_found" },
    });
  }
  const fields = { request_id: id, jobs: views.map(jobJson) };
  const render = (paint: Paint) => views.map((view) => jobText(paint, view)).join("\n\n");
  const compared = views.flatMap(({ comparisons = [] }) => comparisons);
  const different = compared.filter(({ differsAt }) => differsAt !== undefined).length;
  if (different === 0) return io.result(fields, render);
  const isAbsent = compared.every(({ arrived }) => arrived.length === 0);
  const failure = isAbsent
    ? new Failure("failed", `${capture} has no bytes for the device from the time of this request.`, {
        hint: "Either nothing arrived, or the capture is from another time or a machine whose clock differs.",
        fields,
      })
    : new Failure(
        "failed",
        `${different} of ${plural(compared.length, "frame")} did not arrive as written.`,
        {
          hint: "The fault lies between this program and the capture: check the adapter, the wiring and the baud rate.",
          fields,
        },
      );
  await io.fail(failure, { render });
}

export const define: Define = (command, io) =>
  withSince(withPort(command), "only the requests")
    .description(
      "Show a past request across all layers: each frame written and received, and the time in each stage. With no ID, list the recent requests. The log holds the last 4 to 8 MiB of trace lines, and outlives the owner. Of the polls of meters, monitor and watch, it keeps only those that met a fault.",
    )
    .argument("[id]", "a correlation ID, or 'last'")
    .option("--failed", "only the requests that did not end ok, or met a fault on the link")
    .option("--capture <file>", "compare what was written with what this capture shows arriving")
    .setting("-n, --count <number>", "show at most this many", {
      parse: wholeNumber(1, 1_000_000),
      fallback: "20",
    })
    .example("dspi trace", "List the recent requests")
    .example("dspi trace --failed --since 12h", "List what went wrong in the night")
    .example("dspi trace last", "Show the latest one")
    .example("dspi trace 3f9c01ab --capture tap.cap", "Find the first byte that changed on its way")
    .action(async (typed: string | undefined, options: Options) => {
      const lines = await traceLines(io, options.port);
      if (typed === undefined && options.capture === undefined) return list(io, lines, options);
      const isLatest = typed === undefined || (typed === "last" && jobsWithId(lines, typed).length === 0);
      await show(io, lines, (isLatest ? matchingJobs(lines, 1, options)[0]?.id : typed) ?? "last", options);
    });
