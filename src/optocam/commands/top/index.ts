import type { Output } from "../../../cli/output.ts";
import type { Define } from "../../../cli/program.ts";
import { requireTerminal, type Screen, withScreen } from "../../../cli/screen.ts";
import { timerDuration } from "../../../cli/values.ts";
import { Failure } from "../../../core/failure.ts";
import { aborted, pause } from "../../../core/wait.ts";
import { connectQueue } from "../../library/connect-queue.ts";
import { camerasNamed } from "../../maintenance/cameras.ts";
import { type Incidents, readIncidents } from "../../maintenance/incidents.ts";
import { cameraQueues } from "../../queue/fleet.ts";
import type { Queue } from "../../queue/script.ts";
import { type FleetOptions, withFleet } from "../shared/cameras.ts";
import { size, span } from "../shared/format.ts";
import { type LimitOptions, statusSettings, withLimits } from "../status/limits.ts";
import { drawTop } from "./draw.ts";
import { TopKeys } from "./keys.ts";
import { TopState } from "./state.ts";

type Options = FleetOptions & LimitOptions & { every: number };

/** Reads over one connection, which the keys use too, and makes another after a failure. */
function fleetReader(options: Options) {
  let base: Queue | undefined;
  return async (onlyStream?: string): Promise<Incidents> => {
    try {
      base ??= await connectQueue(options, false, () => {});
      const all = await cameraQueues(base);
      const cameras = options.camera ? camerasNamed(all, options.camera) : all;
      return await readIncidents(base, cameras, {
        ...statusSettings(options),
        format: { size, span },
        onlyStream,
      });
    } catch (error) {
      base?.redis.close();
      base = undefined;
      throw error;
    }
  };
}

async function top(options: Options, io: Output): Promise<void> {
  requireTerminal(io, "A script can use 'optocam status --json'.");
  const read = fleetReader(options);
  const state = new TopState(await read());
  const paint = await io.paint();
  let wake = new AbortController();
  let redraw = () => {};
  const keys = new TopKeys(state, () => {
    redraw();
    wake.abort();
  });

  async function refreshUntil(signal: AbortSignal): Promise<void> {
    signal.addEventListener("abort", () => wake.abort());
    for (;;) {
      await pause(options.every, wake.signal);
      if (signal.aborted) return;
      wake = new AbortController();
      try {
        const { only } = state;
        const incidents = await read(only?.stream);
        // If a key has chosen other photos meanwhile, these would empty the lists and lose the cursor.
        if (state.only === only) state.update(incidents);
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        state.outage = error.message;
      }
      redraw();
    }
  }

  await withScreen(
    io,
    { draw: (size) => drawTop(paint, state, size), onKey: (key) => keys.press(key) },
    (screen: Screen) => {
      redraw = screen.redraw;
      // Quitting does not wait for a Redis that has gone silent.
      return Promise.race([refreshUntil(screen.signal), aborted(screen.signal)]);
    },
  );
  // A change that was asked for is seen through.
  await keys.running;
}

export const define: Define = (command, io) => {
  withLimits(withFleet(command))
    .description(
      "Show cameras, stuck entries and dead letters on one screen, worst first. Arrows move and Tab changes the list. On a photo, t shows its trace, p its preview, r reclaims or retries it and R all in the list. On a camera, Enter shows only its photos and i its details. q quits.",
    )
    .setting("--every <duration>", "how often to refresh", { parse: timerDuration(), fallback: "2s" })
    .example("optocam top --redis redis://nas", "Work through an incident from a laptop")
    .action((options: Options) => top(options, io));
};
