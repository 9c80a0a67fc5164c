import type { Define } from "../../cli/program.ts";
import { type PresetOptions, previewPreset } from "../presets/apply-preset.ts";
import { unreadableSlot } from "../presets/locate.ts";
import { fileReport } from "./change-report.ts";
import { type JobOptions, withJobOptions } from "./device-options.ts";
import { withApplyOptions } from "./preset-options.ts";
import { request } from "./request.ts";

export const define: Define = (command, io) =>
  withJobOptions(withApplyOptions(command))
    .description("Show what applying a preset file would change. Nothing is written.")
    .argument("<preset>", "a file, or a name in the presets folder")
    .example("dspi diff room.txt", "Compare a REW file with the live state")
    .example("dspi diff backup.dspipreset --volumes --wiring", "See all that has changed since an export")
    .action(async (typed: string, options: JobOptions & PresetOptions) => {
      const result = await request(io, options, async (run) => {
        const preview = await previewPreset(run, typed, options);
        if (preview.source === "slot") throw unreadableSlot(preview.preset);
        return preview;
      });
      await io.result(result, (paint) => fileReport(paint, result, true));
    });
