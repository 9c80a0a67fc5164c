import { once } from "node:events";
import { Failure, messageOf } from "../../cli/outcome.ts";
import type { Output } from "../../cli/output.ts";
import type { Define } from "../../cli/program.ts";
import { stopSignal } from "../../cli/signals.ts";
import { withoutPasswords } from "../../cli/text.ts";
import { traceLine } from "../../cli/trace.ts";
import { type ListenAddress, listenAddress, timerDuration } from "../../cli/values.ts";
import { goneChecker } from "../local/camera.ts";
import { lookUp } from "../queue/fleet.ts";
import { healthOf } from "../queue/health.ts";
import type { Log } from "../worker/job.ts";
import type { Workplace } from "../worker/shift.ts";
import { workUntil } from "../worker/work.ts";
import { type WorkerOptions, withWorker, workplaceOf } from "./workplace.ts";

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

/** Serves this camera's metrics only, so that a fleet's workers do not all repeat each other. */
async function serveMetrics(
  { host, port }: ListenAddress,
  { connect, settings, log }: Workplace,
): Promise<void> {
  const [{ createServer }, { METRICS_TYPE, metricsText }] = await Promise.all([
    import("node:http"),
    import("../upkeep/metrics.ts"),
  ]);
  const { camera } = settings;
  async function read() {
    const base = await connect();
    try {
      return [{ camera, ...(await healthOf(await lookUp(base, camera), goneChecker())) }];
    } finally {
      base.redis.close();
    }
  }
  // Scrapes that overlap share one reading.
  let text: Promise<string> | undefined;
  const server = createServer(async (request, response) => {
    if (request.url?.split("?")[0] !== "/metrics") return void response.writeHead(404).end("See /metrics\n");
    text ??= read()
      .catch(() => undefined)
      .then(metricsText);
    const body = await text;
    text = undefined;
    response.writeHead(200, { "content-type": METRICS_TYPE }).end(body);
  });
  await once(server.listen(port, host), "listening").catch((error) => {
    const outcome = error.code === "EADDRINUSE" ? "busy" : "invalid";
    throw new Failure(outcome, `Cannot serve metrics: ${messageOf(error)}`, {
      hint: "Give --metrics another address.",
    });
  });
  log("info", "serving_metrics", { host, port: (server.address() as { port: number }).port });
}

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
      const stop = stopSignal();
      const place = await workplaceOf(given, options, io, logTo(io));
      if (options.metrics) await serveMetrics(options.metrics, place);
      await workUntil(stop, place, options.rescan);
      const { uploaded, failed, dead, bytes } = place.tally;
      place.log("info", "stopped", { outcome: "ok", uploaded, failed, dead, bytes });
    });
};
