import { withSmallHeap } from "../../../cli/heap.ts";
import type { Output } from "../../../cli/output.ts";
import type { Define } from "../../../cli/program.ts";
import { requireTerminal, type Screen, withScreen } from "../../../cli/screen.ts";
import { timerDuration } from "../../../cli/values.ts";
import { Failure } from "../../../core/failure.ts";
import { aborted, pause } from "../../../core/wait.ts";
import { readIncidents } from "../../maintenance/incidents.ts";
import { type FleetOptions, withFleet } from "../shared/cameras.ts";
import { fleetReader } from "../shared/fleet-reader.ts";
import { size, span } from "../shared/format.ts";
import { type LimitOptions, statusSettings, withLimits } from "../status/limits.ts";
import { drawTop } from "./draw.ts";
import { TopKeys } from "./keys.ts";
import { TopState } from "./state.ts";

type Options = FleetOptions & LimitOptions & { every: number };

async function top(options: Options, io: Output): Promise<void> {
  requireTerminal(io, "A script can use 'optocam status --json'.");
  const readFleet = fleetReader(options);
  const read = (onlyStream?: string) =>
    readFleet((cameras, base) =>
      readIncidents(base, cameras, { ...statusSettings(options), format: { size, span }, onlyStream }),
    );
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
  // A reclaim or retry that a key has started must finish before we exit.
  await keys.running;
}

export const define: Define = (command, io) => {
  withLimits(withFleet(command))
    .description(
      "Show cameras, stuck entries and dead letters on one screen, worst first. Arrows move and Tab changes the list. On a photo, t shows its trace, p its preview, r reclaims or retries it and R all in the list. On a camera, Enter shows only its photos and i its details. q quits.",
    )
    .setting("--every <duration>", "how often to refresh", { parse: timerDuration(), fallback: "2s" })
    .example("optocam top --redis redis://nas", "Work through an incident from a laptop")
    .action((options: Options) => withSmallHeap(() => top(options, io)));
};
