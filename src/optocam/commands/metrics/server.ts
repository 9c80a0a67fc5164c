import { once } from "node:events";
import { createServer } from "node:http";
import type { ListenAddress } from "../../../cli/values.ts";
import { Failure, messageOf } from "../../../core/failure.ts";
import { goneChecker } from "../../local/camera.ts";
import { METRICS_TYPE, metricsText } from "../../maintenance/metrics.ts";
import { findQueue } from "../../queue/fleet.ts";
import { healthOf } from "../../queue/health.ts";
import type { WorkerContext } from "../../worker/run-session.ts";

/** Serves this camera's metrics only, so that a fleet's workers do not all repeat each other. */
export async function serveMetrics(
  { host, port }: ListenAddress,
  { connect, settings, log }: WorkerContext,
): Promise<void> {
  const { camera } = settings;
  async function read() {
    const base = await connect();
    try {
      return [{ camera, ...(await healthOf(await findQueue(base, camera), goneChecker())) }];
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
