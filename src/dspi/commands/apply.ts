import type { Define } from "../../cli/program.ts";

import { printable } from "../../core/text.ts";
import { type ApplyOptions, apply } from "../library/operations/apply.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { withApplyOptions } from "./shared/preset-options.ts";
import { request } from "./shared/request.ts";

export const define: Define = (command, io) =>
  withJobOptions(
    withApplyOptions(command).option("-n, --dry-run", "show what would change, and change nothing"),
  )
    .description(
      [
        "Apply a preset, and read back that the device has it.",
        "A name with a slash or an extension is a path, and a number is a slot. Any other name is a file in the presets folder or a slot on the device; where it is both, write slot:NAME or file:NAME.",
        "Loading a slot never raises the volume or the master volume, unless --volumes asks for the slot's own.",
        "A file is a .dspipreset, a Console filter export, the filter text of REW, AutoEq or Equalizer APO, or a preset of Peace, CamillaDSP or EasyEffects. It is checked whole before the first write. The change is live, and not saved to a slot.",
      ].join("\n\n"),
    )
    .argument("<preset>", "a slot's name or number, a name in the presets folder, a file, or - for stdin")
    .example("dspi apply vocal", "Load the slot or the preset file called vocal")
    .example("dspi apply next", "Load the next saved slot; 'previous' goes back")
    .example("dspi apply 2 --port /dev/ttyUSB0 --trace", "Load slot 2, and show each frame")
    .example("dspi apply 'HD 650 ParametricEQ.txt'", "Put an AutoEq curve on inputs 1 and 2")
    .example("dspi apply room.txt --channel output.3 --fit", "Fit REW's 20 bands into one output's ten")
    .action(async (typed: string, options: JobOptions & ApplyOptions) => {
      const { dryRun = false } = options;
      const result = await request(io, options, (context) => apply(context, typed, options));
      await io.result(result, async (paint) => {
        if (result.source === "file")
          return (await import("./shared/change-report.ts")).fileReport(paint, result, dryRun);
        const slot = `${printable(result.preset)} (slot ${result.slot})`;
        return dryRun
          ? `Would load ${slot} in place of every live setting. Nothing was written.`
          : `${paint.green("Applied")} ${slot}, read back in ${result.ms} ms.`;
      });
    });
