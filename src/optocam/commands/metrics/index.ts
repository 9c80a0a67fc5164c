import type { Define } from "../../../cli/program.ts";
import { writeFileAtomic } from "../../../core/atomic-write.ts";
import { briefMessageOf, Failure } from "../../../core/failure.ts";
import { readFleet } from "../../maintenance/cameras.ts";
import { metricsText } from "../../maintenance/metrics.ts";
import { type FleetOptions, openFleet, withFleet } from "../shared/cameras.ts";

function save(path: string, text: string): void {
  try {
    writeFileAtomic(path, text, { mode: 0o644 });
  } catch (error) {
    throw new Failure("invalid", `Cannot write ${path}: ${briefMessageOf(error)}`, {
      hint: "Give --textfile a path in a folder that this user can write to.",
    });
  }
}

export const define: Define = (command, io) => {
  withFleet(command)
    .description(
      "Print every camera's metrics for Prometheus. The counters live in Redis, so they carry on from one sync to the next. Alert rules are in contrib/optocam-alerts.yml.",
    )
    .setting("--textfile <path>", "write them there atomically, for node_exporter")
    .example("optocam metrics", "Print the metrics")
    .example("optocam metrics --textfile /var/lib/prometheus/node-exporter/optocam.prom", "From cron")
    .action(async ({ textfile, ...options }: FleetOptions & { textfile?: string }) => {
      const readings = await openFleet(options, io)
        .then(({ cameras }) => readFleet(cameras))
        .catch(async (error) => {
          // The last file would otherwise go on saying that all is well.
          if (textfile && Failure.from(error).outcome === "unreachable")
            save(textfile, await metricsText(undefined));
          throw error;
        });
      const text = await metricsText(readings);
      if (textfile) save(textfile, text);
      await io.result(textfile ? { textfile } : { text }, () => (textfile ? "" : text.trimEnd()));
    });
};
