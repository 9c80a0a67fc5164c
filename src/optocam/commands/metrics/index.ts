import { withSmallHeap } from "../../../cli/heap.ts";
import type { Output } from "../../../cli/output.ts";
import type { Define } from "../../../cli/program.ts";
import { writeFileAtomic } from "../../../core/atomic-write.ts";
import { briefMessageOf, Failure } from "../../../core/failure.ts";
import { readFleet } from "../../maintenance/cameras.ts";
import { metricsPieces, metricsText } from "../../maintenance/metrics.ts";
import { type FleetOptions, openFleet, withFleet } from "../shared/cameras.ts";

type Options = FleetOptions & { textfile?: string };

function save(path: string, text: string): void {
  try {
    writeFileAtomic(path, text, { mode: 0o644 });
  } catch (error) {
    throw new Failure("invalid", `Cannot write ${path}: ${briefMessageOf(error)}`, {
      hint: "Give --textfile a path in a folder that this user can write to.",
    });
  }
}

async function metrics({ textfile, ...options }: Options, io: Output): Promise<void> {
  const readings = await openFleet(options, io)
    .then(({ cameras }) => readFleet(cameras))
    .catch(async (error) => {
      // The last file would otherwise go on saying that all is well.
      if (textfile && Failure.from(error).outcome === "unreachable")
        save(textfile, await metricsText(undefined));
      throw error;
    });
  if (textfile) {
    save(textfile, await metricsText(readings));
    return io.result({ textfile }, () => "");
  }
  if (io.options.json) return io.result({ text: await metricsText(readings) }, () => "");
  if (io.options.quiet) return;
  for await (const piece of metricsPieces(readings)) {
    io.stdout.write(piece);
    await io.stdout.drained();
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
    .action((options: Options) => withSmallHeap(() => metrics(options, io)));
};
