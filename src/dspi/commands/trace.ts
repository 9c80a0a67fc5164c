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
  jobsWithId,
  overviewOf,
  readLog,
  recentJobs,
  withSharedFrames,
} from "../capture/read/past-requests.ts";
import { clockTime } from "../capture/render/render.ts";
import { type JobView, jobJson, jobText } from "../capture/render/trace-view.ts";
import { OwnerConnection } from "../owner/client/connection.ts";
import { resolvePort } from "../owner/port.ts";
import { traceLogFiles } from "../owner/server/trace-log.ts";
import { withPort } from "./shared/device-options.ts";

interface Options {
  port?: string;
  count: number;
  capture?: string;
}

/** Our own log, and that of the port's owner, which may run as another user. The log outlives ports and owners. */
async function logLines(io: Output, port: string | undefined): Promise<string[]> {
  const askOwner = async () => {
    const owner = await OwnerConnection.find(await resolvePort(port));
    return (await owner?.ask<{ files: string[] }>({ type: "flushTraceLog" }))?.files;
  };
  const owners = port === undefined ? undefined : await askOwner().catch(() => undefined);
  return readLog([...new Set([...traceLogFiles(), ...(owners ?? [])])], (text) => io.warn(text));
}

function list(io: Output, lines: string[], count: number): Promise<void> {
  const requests = recentJobs(lines, count).map(overviewOf);
  const isToday = (date: Date) => date.toDateString() === new Date().toDateString();
  const when = (date: Date) =>
    `${isToday(date) ? "" : `${date.toLocaleDateString("sv")} `}${clockTime(date.getTime())}`;
  const rows = requests.map(({ ts, request_id, job = "", result, ms = "", port = "" }) =>
    [when(new Date(ts)), request_id, job, result, String(ms), port].map(printable),
  );
  return io.result({ requests }, (paint) =>
    rows.length > 0
      ? table(paint, ["TIME", "ID", "JOB", "OUTCOME", "MS", "PORT"], rows)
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
  withPort(command)
    .description(
      "Show a past request across all layers: each frame written and received, and the time in each stage. With no ID, list the recent requests. The log holds the last 4 to 8 MiB of trace lines, and outlives the owner.",
    )
    .argument("[id]", "a correlation ID, or 'last'")
    .option("--capture <file>", "compare what was written with what this capture shows arriving")
    .setting("-n, --count <number>", "show at most this many", {
      parse: wholeNumber(1, 1_000_000),
      fallback: "20",
    })
    .example("dspi trace", "List the recent requests")
    .example("dspi trace last", "Show the latest one")
    .example("dspi trace 3f9c01ab --capture tap.cap", "Find the first byte that changed on its way")
    .action(async (typed: string | undefined, options: Options) => {
      const lines = await logLines(io, options.port);
      if (typed === undefined && options.capture === undefined) return list(io, lines, options.count);
      const isLatest = typed === undefined || (typed === "last" && jobsWithId(lines, typed).length === 0);
      await show(io, lines, (isLatest ? recentJobs(lines, 1)[0]?.id : typed) ?? "last", options);
    });
