import type { Define } from "../../cli/program.ts";
import { stopSignal } from "../../cli/signals.ts";
import { type ListenAddress, listenAddress } from "../../cli/values.ts";
import { Failure } from "../../core/failure.ts";
import { aborted } from "../../core/wait.ts";
import type { ClientSettings } from "../owner/client/client.ts";
import { resolvePort } from "../owner/port.ts";
import type { PresetOptions } from "../presets/options.ts";
import { withLinkOptions } from "./shared/device-options.ts";
import { withPresetsFolder } from "./shared/preset-options.ts";

export const define: Define = (command, io) =>
  withPresetsFolder(withLinkOptions(command))
    .description(
      "Serve presets, settings, meters, health and server-sent events over HTTP. GET /openapi.json describes every route. Requests share the owner's queue with shell commands, so they cannot race.",
    )
    .setting("--listen <host:port>", "where to listen; beyond loopback it needs DSPI_TOKEN", {
      env: "DSPI_LISTEN",
      parse: listenAddress,
      fallback: "localhost:3000",
    })
    .variable("DSPI_TOKEN", "The bearer token that every request must carry.")
    .example("dspi serve --port /dev/ttyUSB0", "Then: curl -X PUT localhost:3000/api/presets/vocal")
    .example("dspi serve --port sim --trace", "Follow each request from HTTP down to the bytes")
    .action(async (options: ClientSettings & PresetOptions & { listen: ListenAddress }) => {
      const stop = stopSignal();
      // A device that is missing now may be plugged in later, but a port that makes no sense never will be.
      const problem = await resolvePort(options.port).then(() => undefined, Failure.from);
      if (problem?.outcome === "invalid") throw problem;
      const { startServer } = await import("../http/server.ts");
      const server = await startServer(options.listen, process.env.DSPI_TOKEN, options, {
        presetsFolder: options.presets,
        onTrace: io.onTrace,
      });
      const { host } = options.listen;
      const url = `http://${host.includes(":") ? `[${host}]` : host}:${server.port}`;
      await io.result({ url }, () => `Listening on ${url}`);
      if (problem) io.warn(`${problem.message} Requests get 503 until that changes. ${problem.hint ?? ""}`);
      await aborted(stop);
      await server.close();
    });
