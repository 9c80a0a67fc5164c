import type { Output } from "../../../cli/output.ts";
import type { Define } from "../../../cli/program.ts";
import { stopSignal } from "../../../cli/signals.ts";
import { duration, timerDuration } from "../../../cli/values.ts";
import { Failure } from "../../../core/failure.ts";
import { plural, printable } from "../../../core/text.ts";
import { withLock } from "../../local/lock.ts";
import { lowerPriority } from "../../local/priority.ts";
import { UNREADABLE_HINT } from "../../photos/scan.ts";
import { waitedMs } from "../../photos/waited.ts";
import { ranSupervised } from "../../stores/directory/supervisor.ts";
import type { Log } from "../../worker/jobs/job.ts";
import type { WorkerContext } from "../../worker/run-session.ts";
import { syncOnce } from "../../worker/sync.ts";
import { type WorkerOptions, withWorker, workerContextOf } from "../shared/worker-options.ts";

interface Options extends WorkerOptions {
  dryRun?: boolean;
  maxTime?: number;
  warnAfter: number;
}

/** Long enough to settle a race between two syncs that start together. */
const LOCK_WAIT_MS = 60;

const logTo =
  (io: Output): Log =>
  (level, event, fields = {}) => {
    if (io.options.trace) return io.trace("worker", { image_id: fields.image_id, event, ...fields });
    if (level === "step" || (level === "info" && event !== "backlog_full" && event !== "cleared")) return;
    const about = `${fields.image_id ?? fields.path ?? `entry ${fields.entry_id}`}: ${event}: ${fields.reason}`;
    if (level === "warning") io.warn(about);
    else if (event === "cleared") io.note(about);
    else
      io.note(
        `The backlog is full at ${fields.max_backlog} entries (--max-backlog), so photos wait in the folder.`,
      );
  };

function countsOf({ tally, scanner: { skipped, unreadable } }: WorkerContext) {
  const { queued, uploaded, already_stored, failed, dead, damaged, bytes } = tally;
  const ms = Math.round(performance.now());
  return { queued, uploaded, already_stored, skipped, failed: failed + unreadable, dead, damaged, bytes, ms };
}

type Result = ReturnType<typeof countsOf> & Awaited<ReturnType<typeof syncOnce>>;

async function summary(result: Result): Promise<string> {
  const { size, span } = await import("../shared/format.ts");
  const { uploaded, already_stored, waiting, skipped, dead_letters } = result;
  const store = printable(result.store);
  return [
    uploaded > 0
      ? `Stored ${plural(uploaded, "photo")} (${size(result.bytes)}) in ${store} in ${span(result.ms)}.`
      : `Nothing new was stored in ${store}.`,
    already_stored > 0 && `${plural(already_stored, "photo was", "photos were")} there already.`,
    waiting > 0 && `${plural(waiting, "photo waits", "photos wait")} for a later sync. See: optocam status`,
    skipped > 0 &&
      `${plural(skipped, "other file or folder was", "other files or folders were")} skipped. See: optocam sync --dry-run`,
    dead_letters > 0 &&
      `${plural(dead_letters, "dead letter needs", "dead letters need")} a decision. See: optocam dead`,
  ]
    .filter(Boolean)
    .join("\n");
}

export const define: Define = (command, io) => {
  withWorker(command)
    .description(
      "Scan the folder, take over abandoned work, store every finished photo, and exit. It is safe to run from cron every minute, and to cut the power at any moment.",
    )
    .option("--dry-run", "only list what would be sent, what waits and what is skipped")
    .setting("--max-time <duration>", "stop after this long, and leave the rest for the next sync", {
      env: "OPTOCAM_MAX_TIME",
      parse: timerDuration(),
    })
    .setting(
      "--warn-after <duration>",
      "with --quiet, keep silent about an outage until work has waited this long",
      { env: "OPTOCAM_WARN_AFTER", parse: duration(), fallback: "1h" },
    )
    .example("optocam sync ~/photos --to /mnt/nas/photos", "Store every finished photo")
    .example(
      "optocam sync --quiet --bwlimit 500k --max-time 10m",
      "From cron, with the store set in ~/.config/optocam/env",
    )
    .action(async (given: string | undefined, options: Options) => {
      if (await ranSupervised(options.to, () => lowerPriority(options.nice))) return;
      if (options.dryRun) return (await import("./dry-run.ts")).dryRun(given, options, io);
      const place = await workerContextOf(given, options, io, logTo(io));
      const { tally, settings, scanner } = place;
      const stop = stopSignal();
      const deadline = new AbortController();
      if (options.maxTime) setTimeout(() => deadline.abort(), options.maxTime);
      let result: Result;
      try {
        const left = await withLock(`syncing ${settings.folder}`, LOCK_WAIT_MS, async () => {
          if (io.stderr.isTerminal) await (await import("../shared/progress.ts")).showProgress(io, tally);
          return syncOnce(place, stop, deadline.signal);
        });
        result = { ...countsOf(place), ...left };
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        const isOutage = error.outcome === "unreachable" || error.outcome === "busy";
        const routine =
          isOutage && io.options.quiet && waitedMs(settings.folder, scanner.filter) < options.warnAfter;
        const waiting = Math.max(
          0,
          tally.progress.photos - tally.uploaded - tally.already_stored - tally.failed - tally.dead,
        );
        const render = () => `Stored ${plural(tally.uploaded, "photo")} before the sync had to stop.`;
        return io.fail(error.with({ ...countsOf(place), waiting }), {
          routine,
          ...(tally.uploaded > 0 && { render }),
        });
      }
      const render = () => summary(result);
      if (stop.aborted) {
        const hint = "Run it again to store the rest.";
        return io.fail(new Failure("cancelled", "The sync was stopped.", { fields: result, hint }), {
          render,
        });
      }
      if (result.failed + result.dead === 0) return io.result(result, render);
      const message = `${plural(result.failed + result.dead, "photo")} could not be stored.`;
      const retried = tally.failed > 0 ? "The next syncs try again. See: optocam pending" : UNREADABLE_HINT;
      const hint = result.dead > 0 ? "See: optocam dead" : retried;
      return io.fail(new Failure("failed", message, { fields: result, hint }), { render });
    });
};
