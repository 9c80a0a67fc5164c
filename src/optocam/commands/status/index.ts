import { withSmallHeap } from "../../../cli/heap.ts";
import type { Output } from "../../../cli/output.ts";
import type { Define } from "../../../cli/program.ts";
import { stopSignal } from "../../../cli/signals.ts";
import { timerDuration } from "../../../cli/values.ts";
import { Failure } from "../../../core/failure.ts";
import type { Paint } from "../../../core/paint.ts";
import { printable } from "../../../core/text.ts";
import { pause } from "../../../core/wait.ts";
import { type CameraStatus, readStatus, type Status, totalsOf } from "../../maintenance/status.ts";
import { type CameraHealth, waitingCount } from "../../queue/health.ts";
import { type FleetOptions, openFleet, withFleet } from "../shared/cameras.ts";
import { isoTime } from "../shared/format.ts";
import { type LimitOptions, statusSettings, withLimits } from "./limits.ts";

interface Options extends FleetOptions, LimitOptions {
  watch?: boolean;
  every: number;
  check?: boolean;
}

async function openAndRead(options: Options, io: Output): Promise<Status> {
  const { base, cameras } = await openFleet(options, io);
  return readStatus(base, cameras, statusSettings(options)).finally(() => base.redis.close());
}

function figuresOf(readings: CameraHealth[]) {
  const { backlog, workers, dead, unreadable, storedAt } = totalsOf(readings);
  const { photos, bytes, pending, stuck, oldestMs } = backlog;
  return {
    backlog: photos,
    backlog_bytes: bytes,
    pending,
    stuck,
    oldest_ms: oldestMs,
    workers,
    dead,
    unreadable,
    last_success: isoTime(storedAt),
  };
}

const cameraFields = (reading: CameraStatus) => ({
  ...reading.camera,
  ...figuresOf([reading]),
  last_seen: isoTime(reading.seenAt),
  silent: reading.isSilent,
  version: reading.report?.version ?? null,
  free_bytes: reading.report?.free_bytes ?? null,
  waiting: waitingCount(reading),
  ...(reading.badRecords && { bad_records: reading.badRecords }),
});

const fieldsOf = ({ redis, readings, totals, faults, warnings }: Status) => ({
  redis,
  ...figuresOf(readings),
  minutes: totals.minutes.map(({ photos, bytes, latency }) => ({
    photos,
    bytes,
    latency_ms: photos > 0 ? Math.round((1000 * latency) / photos) : null,
  })),
  cameras: readings.filter(({ camera }) => camera).map(cameraFields),
  faults,
  warnings,
});

const screen = (status: Status) => async (paint: Paint) =>
  (await import("./screen.ts")).statusScreen(paint, status);

/** An outage is shown in place of the screen, and the watch goes on. */
async function watch(options: Options, io: Output): Promise<void> {
  const stop = stopSignal();
  const paint = await io.paint();
  while (!stop.aborted) {
    const status = await openAndRead(options, io).catch((error) => {
      if (error instanceof Failure && error.outcome === "unreachable") return error;
      throw error;
    });
    if (io.options.json) io.json(status instanceof Failure ? status : { outcome: "ok", ...fieldsOf(status) });
    else {
      const text =
        status instanceof Failure ? paint.red(printable(status.message)) : await screen(status)(paint);
      io.line(io.stdout.isTerminal ? `\x1b[H\x1b[J${text}` : `${text}\n`);
    }
    await pause(options.every, stop);
  }
}

async function show(options: Options, io: Output): Promise<void> {
  const status = await openAndRead(options, io);
  const fields = fieldsOf(status);
  if (!options.check || status.faults.length === 0) return io.result(fields, screen(status));
  const message = status.faults.map((fault) => fault.message).join(" ");
  return io.fail(
    new Failure("failed", message, { fields, hint: status.faults[0]?.hint }),
    io.options.quiet ? {} : { render: screen(status) },
  );
}

export const define: Define = (command, io) => {
  withLimits(withFleet(command))
    .description(
      "Show the backlog, workers, dead letters, throughput and latency of every camera, and any Redis setting that loses work.",
    )
    .option("--watch", "refresh until Ctrl-C")
    .setting("--every <duration>", "how often --watch refreshes", { parse: timerDuration(), fallback: "2s" })
    .option(
      "--check",
      "exit with 3 if there is a dead letter or an unreadable photo, a camera is silent, or work has waited for --warn-after",
    )
    .example("optocam status", "See how the queue is doing")
    .example("optocam status --redis redis://nas --watch", "Follow every camera from a laptop")
    .example("optocam status --check --quiet", "For a monitor")
    .action((options: Options) => withSmallHeap(() => (options.watch ? watch : show)(options, io)));
};
