import bytes from "bytes";
import { InvalidArgumentError } from "commander";
import { withSmallHeap } from "../../../cli/heap.ts";
import type { Output } from "../../../cli/output.ts";
import type { Define } from "../../../cli/program.ts";
import { stopSignal } from "../../../cli/signals.ts";
import { duration, timerDuration } from "../../../cli/values.ts";
import { uptimeMs } from "../../../core/clock.ts";
import { Failure, messageOf } from "../../../core/failure.ts";
import { pause } from "../../../core/wait.ts";
import { eventAt, type MonitorEvent } from "../../monitor/events.ts";
import { defaultLogFile, LogFile, summariseLog } from "../../monitor/log-file.ts";
import { Monitor } from "../../monitor/monitor.ts";
import { Summary, type SummaryJson } from "../../monitor/summary.ts";
import { type ClientSettings, OwnerClient } from "../../owner/client/client.ts";
import { BAUD } from "../../owner/limits.ts";
import { withLinkOptions } from "../shared/device-options.ts";
import { printEvent } from "../shared/print-event.ts";
import { withSince } from "../shared/since.ts";
import { summaryText } from "./summary-text.ts";

interface Options extends ClientSettings {
  interval?: number;
  duration?: number;
  log?: string;
  logSize: number;
  from?: string | true;
  since?: number;
}

/** The longest poll is about 700 bytes, which at this interval is 3% of a 115200 baud line. */
const INTERVAL_MS = 2000;
/** While the link is down, there is no point in asking more often than this. */
const SHORTEST_RETRY_MS = 100;
const RUNNING_EVERY_MS = 600_000;
const SMALLEST_LOG = 64 << 10;

function logSize(text: string): number {
  const size = /^[\d.]+ ?([kmg]?b)?$/i.test(text) ? bytes.parse(text) : null;
  if (size && size >= SMALLEST_LOG) return size;
  throw new InvalidArgumentError("Give a size of at least 64KB, such as 10MB.");
}

/** A log that stops working, as on a full disk, must not end the monitoring. */
function openLog(io: Output, { log, logSize, port }: Options): (event: MonitorEvent) => void {
  let file: LogFile | undefined = log === undefined ? undefined : new LogFile(log, logSize);
  let isFailing = false;
  return (event) => {
    try {
      file ??= new LogFile(defaultLogFile(port), logSize, { isOurFolder: true });
      file.write(event);
      isFailing = false;
    } catch (error) {
      if (!isFailing) io.warn(`${messageOf(error)} Monitoring goes on.`);
      isFailing = true;
    }
  };
}

async function monitorDevice(io: Output, options: Options) {
  const { baud, port, interval = INTERVAL_MS * Math.max(1, BAUD.default / baud) } = options;
  const signal = stopSignal();
  const client = new OwnerClient(options);
  const monitor = new Monitor(({ id, onTrace }) => {
    const trace = (line: string) => {
      onTrace(line);
      io.onTrace?.(line);
    };
    return client.run("sample", undefined, {
      id,
      priority: "low",
      signal,
      isPoll: true,
      onTrace: trace,
    });
  }, port);
  const log = openLog(io, options);
  const first = await monitor.poll();
  const summary = new Summary(first[0]?.ts ?? new Date().toISOString());
  let loggedAt = 0;
  const record = (event: MonitorEvent) => {
    loggedAt = uptimeMs();
    log(event);
    summary.add(event);
    printEvent(io, event);
  };
  first.forEach(record);
  const end = uptimeMs() + (options.duration ?? Number.POSITIVE_INFINITY);
  for (let due = uptimeMs() + interval; ; ) {
    // The last poll is at the end, so that the whole duration is covered.
    const isLast = Math.max(due, uptimeMs()) >= end;
    const waitMs = Math.min(due, end) - uptimeMs();
    if (waitMs > 0) await pause(waitMs, signal);
    if (signal.aborted) break;
    const [began, answered] = [uptimeMs(), monitor.polls];
    (await monitor.poll()).forEach(record);
    if (isLast) break;
    if (uptimeMs() - loggedAt > RUNNING_EVERY_MS) record(eventAt(Date.now(), { event: "running" }));
    await io.stdout.drained();
    due = began + (monitor.polls > answered ? interval : Math.max(interval, SHORTEST_RETRY_MS));
  }
  record(eventAt(Date.now(), { event: "stopped" }));
  return { polls: monitor.polls, ...summary.toJSON() };
}

async function readSavedLog(io: Output, { from, since = 0, port }: Options): Promise<SummaryJson> {
  const path = typeof from === "string" ? from : defaultLogFile(port);
  const summary = await summariseLog(path, since, (event) => {
    printEvent(io, event);
    return io.stdout.drained();
  });
  if (summary) return summary;
  throw new Failure(
    "invalid",
    `${path} holds no events of 'dspi monitor'${since ? " from that time" : ""}.`,
    {
      hint: "Give the file that --log named, or the output of 'dspi monitor --json'.",
    },
  );
}

export const define: Define = (command, io) =>
  withLinkOptions(
    withSince(
      command
        .setting("--interval <duration>", "the time between polls (2s; longer below 115200 baud)", {
          parse: timerDuration(),
        })
        .setting("--duration <duration>", "stop after this long", { parse: duration() })
        .option("--log <file>", "keep the events here, in place of the port's log in the state folder")
        .setting("--log-size <size>", "the most that the log and its older half, FILE.1, hold together", {
          parse: logSize,
          fallback: "10MB",
        })
        .option("--from [file]", "show a saved log, by default the port's own, and leave the device alone"),
      "with --from, only the events",
    ),
  )
    .description(
      "Watch a device for hours or weeks, and print what changes: fault counters, the input's lock, the link, restarts, the preset, the volume and clipping. It only reads, and outlasts an unplug. It ends with a list of incidents and a timeline.",
    )
    .example("dspi monitor --duration 12h", "Watch through the night")
    .example("dspi monitor --from --since 1d", "Show the last day again, from the log")
    .action(async (options: Options) => {
      if (options.since !== undefined && !options.from)
        throw new Failure("invalid", "--since is for a saved log.", { hint: "Add --from." });
      const summary = options.from
        ? await readSavedLog(io, options)
        : await withSmallHeap(() => monitorDevice(io, options));
      await io.result(
        { ts: summary.end, event: "summary", ...summary },
        (paint) => `\n${summaryText(paint, summary, io.stdout.columns)}`,
      );
    });
