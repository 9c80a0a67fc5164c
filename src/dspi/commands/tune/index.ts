import type { Define } from "../../../cli/program.ts";
import { requireTerminal, withScreen } from "../../../cli/screen.ts";
import { Failure } from "../../../core/failure.ts";
import { withChannelNumbers } from "../../library/channels.ts";
import type { RunOptions } from "../../owner/client/client.ts";
import type { RunJob } from "../../owner/jobs.ts";
import type { PresetOptions } from "../../presets/options.ts";
import { parseChannels, STEREO_INPUTS } from "../../settings/channels.ts";
import { type JobOptions, withJobOptions } from "../shared/device-options.ts";
import { withFileOptions } from "../shared/preset-options.ts";
import { request } from "../shared/request.ts";
import { BandTuning } from "./bands.ts";
import { Comparison, prepareSides } from "./compare.ts";
import { type Mode, TuneSession } from "./session.ts";
import { screenLines } from "./view.ts";

export const define: Define = (command, io) =>
  withJobOptions(withFileOptions(command))
    .description(
      "Tune by ear on a full screen, with the live curve, the bands and the meters. --channel chooses whose bands. Given two preset files, the space bar switches between them, with the louder lowered to match. Nothing is saved unless you ask.",
    )
    .argument("[a]", "a file, or a name in the presets folder")
    .argument("[b]", "the one to compare it with")
    .example("dspi tune", "Move the bands of inputs 1 and 2")
    .example("dspi tune --channel output.3,4", "Move those of two outputs")
    .example("dspi tune harman.txt mine.txt", "Compare two EQs at the same loudness")
    .action(async (a: string | undefined, b: string | undefined, options: JobOptions & PresetOptions) => {
      if (a !== undefined && b === undefined)
        throw new Failure("invalid", "Name two presets to compare, or none.", {
          hint: "To tune one, apply it first and then run 'dspi tune'.",
        });
      requireTerminal(io, "A script can use 'dspi set band.3.gain up 0.5', 'dspi apply' and 'dspi show'.");
      const paint = await io.paint();
      const { text, ...fields } = await request(io, options, async ({ client, job, ...starting }) => {
        // Ctrl-C leaves the screen like `q`. It must not withdraw the reading that shows a change to be made.
        const runWith =
          (more: Partial<RunOptions>): RunJob =>
          (kind, input) =>
            client.run(kind, input, { ...job, signal: undefined, ...more });
        const context = { ...starting, run: runWith({}) };
        const { channel, fit } = await withChannelNumbers(options, starting.run);
        const channels = channel === undefined ? STEREO_INPUTS : parseChannels(channel);
        const session = new TuneSession(runWith({ priority: "low", isPoll: true }), channels);
        await session.readAll();
        let mode: Mode = new BandTuning(context, session);
        if (a !== undefined && b !== undefined) {
          const sides = await prepareSides(starting, [a, b], { channel, fit }, session.sampleRate);
          const comparison = new Comparison(context, session, sides);
          session.message = await comparison.play();
          mode = comparison;
        }
        if (starting.signal.aborted) return mode.summary();
        await withScreen(
          io,
          { draw: (size) => screenLines(session, mode, paint, size), onKey: (key) => mode.onKey(key) },
          (screen) => session.run(screen),
        ).catch((error) => {
          io.note(`When the device last answered: ${mode.summary().text.replace("\n", " ")}`);
          throw error;
        });
        return mode.summary();
      });
      await io.result(fields, () => text);
    });
