import type { Output } from "../../cli/output.ts";
import type { Define } from "../../cli/program.ts";
import { stopSignal } from "../../cli/signals.ts";
import { type ListenAddress, listenAddress, timerDuration } from "../../cli/values.ts";
import { withoutPasswords } from "../../core/text.ts";
import { traceLine } from "../../core/trace.ts";
import { killSelfIfFrozenAtExit } from "../stores/directory/supervisor.ts";
import type { Log } from "../worker/jobs/job.ts";
import { workUntil } from "../worker/work.ts";
import { type WorkerOptions, withWorker, workerContextOf } from "./shared/worker-options.ts";

interface Options extends WorkerOptions {
  rescan: number;
  metrics?: ListenAddress;
}

const logTo =
  (io: Output): Log =>
  (level, event, { image_id, ...details } = {}) => {
    const { trace, quiet, json } = io.options;
    if (!trace && (level === "step" || (quiet && level === "info"))) return;
    if (typeof details.reason === "string") details.reason = withoutPasswords(details.reason);
    const fields = { image_id, event, level: level === "step" ? "debug" : level, ...details };
    if (json) io.json({ time: new Date(), ...fields });
    else io.toStderr(traceLine(Date.now(), "worker", fields));
  };

export const define: Define = (command, io) => {
  withWorker(command)
    .description(
      "Watch the folder and store each photo as soon as it is finished, riding out outages, until SIGTERM or Ctrl-C. Several workers may share a folder.",
    )
    .setting("--rescan <duration>", "how often to scan for what the watch missed", {
      env: "OPTOCAM_RESCAN",
      parse: timerDuration(),
      fallback: "60s",
    })
    .setting("--metrics <host:port>", "serve Prometheus metrics at /metrics", {
      env: "OPTOCAM_METRICS",
      parse: listenAddress,
    })
    .example("optocam work ~/photos --to /mnt/nas/photos", "Store photos as they are taken")
    .example(
      "optocam work --json --metrics localhost:9464 --cache-ttl 10m",
      "With JSON logs, metrics and previews",
    )
    .action(async (given: string | undefined, options: Options) => {
      killSelfIfFrozenAtExit();
      const stop = stopSignal();
      const place = await workerContextOf(given, options, io, logTo(io));
      if (options.metrics) await (await import("./metrics/server.ts")).serveMetrics(options.metrics, place);
      await workUntil(stop, place, options.rescan);
      const { uploaded, failed, dead, bytes } = place.tally;
      place.log("info", "stopped", { outcome: "ok", uploaded, failed, dead, bytes });
    });
};
