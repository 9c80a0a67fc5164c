import type { Output } from "../../cli/output.ts";
import type { Define } from "../../cli/program.ts";
import { stopSignal } from "../../cli/signals.ts";
import { type ListenAddress, listenAddress, timerDuration } from "../../cli/values.ts";
import { withoutPasswords } from "../../core/text.ts";
import { traceLine } from "../../core/trace.ts";
import { DEFAULTS } from "../library/defaults.ts";
import type { EventListener } from "../library/types.ts";
import { watchFolder } from "../library/work.ts";
import { killSelfIfFrozenAtExit } from "../stores/directory/supervisor.ts";
import { tuneProcess, type WorkerFlags, withWorker } from "./shared/worker-options.ts";

type Options = WorkerFlags & { rescan: number; metrics?: ListenAddress };

const logTo =
  (io: Output): EventListener =>
  (level, event, { image_id, ...details } = {}) => {
    const { trace, quiet, json } = io.options;
    if (event === "notice") return io.note(String(details.reason));
    if (!trace && quiet && level === "info") return;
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
      fallback: `${DEFAULTS.rescan / 1000}s`,
    })
    .setting("--metrics <host:port>", "serve Prometheus metrics at /metrics", {
      env: "OPTOCAM_METRICS",
      parse: listenAddress,
    })
    .example("optocam work ~/photos --to /mnt/nas/photos", "Store photos as they are taken")
    .example(
      "optocam work --json --metrics localhost:9464 --previews",
      "With JSON logs, metrics and previews",
    )
    .action(async (given: string | undefined, options: Options) => {
      killSelfIfFrozenAtExit();
      const { metrics } = options;
      await watchFolder(
        { ...options, folder: given, signal: stopSignal(), trace: io.options.trace, onEvent: logTo(io) },
        {
          ...tuneProcess(options),
          onStart: async (context) =>
            metrics && (await import("./metrics/server.ts")).serveMetrics(metrics, context),
        },
      );
    });
};
