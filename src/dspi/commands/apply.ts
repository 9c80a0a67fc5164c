import type { Define } from "../../cli/program.ts";
import { printable } from "../../cli/text.ts";
import { applyPreset, type PresetOptions } from "../presets/apply-preset.ts";
import { withPresetsFolder } from "../presets/folder.ts";
import { type JobOptions, withJobOptions } from "./device-options.ts";
import { request } from "./request.ts";

export const define: Define = (command, io) =>
  withPresetsFolder(withJobOptions(command))
    .description("Apply a preset, and read back that the device has it.")
    .argument("<preset>", "a slot's name, or its number from 1 to 10")
    .example("dspi apply vocal", "Load the slot called vocal")
    .example("dspi apply 2 --port /dev/ttyUSB0 --trace", "Load slot 2, and show each frame")
    .action(async (preset: string, options: JobOptions & PresetOptions) => {
      const result = await request(io, options, (run) => applyPreset(run, preset, options));
      await io.result(
        result,
        (paint) =>
          `${paint.green("Applied")} ${printable(result.preset)} (slot ${result.slot}), read back in ${result.ms} ms.`,
      );
    });
