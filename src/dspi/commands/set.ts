import type { Define } from "../../cli/program.ts";
import { Failure } from "../../core/failure.ts";
import { set } from "../library/operations/set.ts";
import { changeLines } from "./shared/change-report.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { noteLines } from "./shared/notes.ts";
import { request } from "./shared/request.ts";

export const define: Define = (command, io) =>
  withJobOptions(command.option("-n, --dry-run", "show what would change, and change nothing"))
    .description(
      "Change settings by name, in one transaction that is read back. The change is live, and not saved to a slot; what no slot holds, such as device.name, is stored at once. 'dspi get --list' shows the names, units and ranges.",
    )
    .argument("<name value...>", "one or more of NAME VALUE or NAME=VALUE")
    // Commander takes -3 for a value by itself, but -3dB for an option.
    .allowUnknownOption()
    .example("dspi set volume -12", "Set the volume, in dB")
    .example("dspi set band.3 peak 2.5kHz -3dB q=1.4", "Set band 3 of inputs 1 and 2")
    .example(
      "dspi set output.1,2.crossover.1 lr4-hp 80Hz output.3.delay 2.5ms",
      "Change several things at once",
    )
    .example("dspi set output.1.delay 1.2m", "Delay by a distance: m, cm, ft or in; or by ms or samples")
    .example("dspi set route.1.3 on -6dB invert", "Send input 1 to output 3")
    .example("dspi set volume up 2", "Step a number up or down; it stops at its limit")
    .example("dspi set mute toggle", "Flip a switch")
    .example("dspi set output.1.type i2s", "Make outputs 1 and 2 an I2S output")
    .example("dspi set output.3.name Tweeter", "Name a channel, which then answers to it: Tweeter.gain")
    .action(async (words: string[], options: JobOptions & { dryRun?: boolean }) => {
      const stray = words.find((word) => /^--?[a-z]/i.test(word));
      if (stray)
        throw new Failure("invalid", `unknown option '${stray}'`, { hint: "See 'dspi set --help'." });
      const { dryRun } = options;
      const result = await request(io, options, (context) => set(context, words, { dryRun }));
      const { changes, notes } = result;
      await io.result(result, (paint) =>
        [
          ...changeLines(paint, changes),
          ...(changes.length === 0
            ? ["Nothing differs: the device has that already."]
            : dryRun
              ? ["Nothing was written."]
              : []),
          ...noteLines(paint, notes),
        ].join("\n"),
      );
    });
