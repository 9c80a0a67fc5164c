import type { Output } from "../../../cli/output.ts";
import type { Define } from "../../../cli/program.ts";
import { stopSignal } from "../../../cli/signals.ts";
import { timerDuration } from "../../../cli/values.ts";
import { Failure } from "../../../core/failure.ts";
import { plural, printable } from "../../../core/text.ts";
import { syncFolder } from "../../library/sync.ts";
import type { EventListener, SyncResult } from "../../library/types.ts";
import { lowerPriority } from "../../local/priority.ts";
import { waitedMs } from "../../photos/waited.ts";
import { ranSupervised } from "../../stores/directory/supervisor.ts";
import type { WorkerContext } from "../../worker/run-session.ts";
import { tuneProcess, type WorkerFlags, withWorker } from "../shared/worker-options.ts";

type Options = WorkerFlags & { dryRun?: boolean; maxTime?: number; warnAfter: number };

const logTo =
  (io: Output): EventListener =>
  (level, event, fields = {}) => {
    if (event === "notice") return io.note(String(fields.reason));
    if (io.options.trace) return io.trace("worker", { image_id: fields.image_id, event, ...fields });
    if (level === "step" || (level === "info" && event !== "backlog_full" && event !== "cleared")) return;
    const about = `${fields.image_id ?? fields.path ?? fields.host ?? `entry ${fields.entry_id}`}: ${event}: ${fields.reason}`;
    if (level === "warning") io.warn(about);
    else if (event === "cleared") io.note(about);
    else
      io.note(
        `The backlog is full at ${fields.max_backlog} entries (--max-backlog), so photos wait in the folder.`,
      );
  };

async function withFetchProgress(io: Output, log: EventListener): Promise<EventListener> {
  const show = await io.progress("Looking for new photos on the camera");
  let fetched = 0;
  return (level, event, fields) => {
    if (event === "fetched") show(`Fetched ${plural(++fetched, "photo")}`);
    log(level, event, fields);
  };
}

async function summary(result: SyncResult): Promise<string> {
  const { size, span } = await import("../shared/format.ts");
  const { uploaded, already_stored, waiting, skipped, dead_letters } = result;
  const store = printable(result.store);
  const { from, fetched = 0, fetched_bytes = 0 } = result;
  return [
    from &&
      (fetched > 0
        ? `Fetched ${plural(fetched, "photo")} (${size(fetched_bytes)}) from ${printable(from)}.`
        : `Nothing new was fetched from ${printable(from)}.`),
    uploaded > 0
      ? `Stored ${plural(uploaded, "photo")} (${size(result.bytes)}) in ${store} in ${span(result.ms)}.`
      : store && `Nothing new was stored in ${store}.`,
    already_stored > 0 && `${plural(already_stored, "photo was", "photos were")} there already.`,
    waiting > 0 &&
      `${plural(waiting, "photo waits", "photos wait")} for a later sync.${store && " See: optocam status"}`,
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
    .example("optocam sync ~/photos --to /mnt/nas/photos", "Store every finished photo")
    .example(
      "optocam sync --quiet --bwlimit 500k --max-time 10m",
      "From cron, with the store set in ~/.config/optocam/env",
    )
    .example("optocam sync --from ssh://root@camera", "On a laptop, fetch a camera's new photos")
    .action(async (given: string | undefined, options: Options) => {
      if (await ranSupervised(options.to, () => lowerPriority(options.nice))) return;
      if (options.dryRun && options.from)
        return (await import("./dry-fetch.ts")).dryFetch(given, options.from, options, io);
      if (options.dryRun) return (await import("./dry-run.ts")).dryRun(given, options, io);
      let context: WorkerContext | undefined;
      const log = logTo(io);
      const onEvent = options.from ? await withFetchProgress(io, log) : log;
      try {
        const result = await syncFolder(
          { ...options, folder: given, signal: stopSignal(), trace: io.options.trace, onEvent },
          {
            ...tuneProcess(options),
            async onStart(started) {
              context = started;
              if (io.stderr.isTerminal)
                await (await import("../shared/progress.ts")).showProgress(io, started.totals);
            },
          },
        );
        return io.result(result, () => summary(result));
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        if ("dead_letters" in error.fields) return reportIncomplete(error, io);
        if (!context) throw error;
        return reportFailure(error, context, options, io);
      }
    });
};

/** The sync ran to its end, but not all went well. A camera that is off, or being fetched from, needs nobody. */
function reportIncomplete(failure: Failure, io: Output) {
  const routine = failure.reason === "camera_away" || failure.outcome === "busy";
  return io.fail(failure, { routine, render: () => summary(failure.fields as SyncResult) });
}

function reportFailure(failure: Failure, { scanner, totals }: WorkerContext, options: Options, io: Output) {
  const isOutage = failure.outcome === "unreachable" || failure.outcome === "busy";
  const routine =
    isOutage && io.options.quiet && waitedMs(scanner.folder, scanner.filter) < options.warnAfter;
  const { uploaded } = totals.counts;
  const { fetched = 0 } = failure.fields as Partial<SyncResult>;
  const render = () =>
    `${fetched > 0 ? `Fetched ${plural(fetched, "photo")} and stored ${uploaded}` : `Stored ${plural(uploaded, "photo")}`} before the sync had to stop.`;
  return io.fail(failure, { routine, ...(uploaded + fetched > 0 && { render }) });
}
