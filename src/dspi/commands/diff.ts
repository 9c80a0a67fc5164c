import type { Define } from "../../cli/program.ts";
import { type ApplyOptions, diff } from "../library/operations/apply.ts";
import { fileReport } from "./shared/change-report.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { withApplyOptions } from "./shared/preset-options.ts";
import { request } from "./shared/request.ts";

export const define: Define = (command, io) =>
  withJobOptions(withApplyOptions(command))
    .description("Show what applying a preset file would change. Nothing is written.")
    .argument("<preset>", "a file, or a name in the presets folder")
    .example("dspi diff room.txt", "Compare a REW file with the live state")
    .example("dspi diff backup.dspipreset --volumes --wiring", "See all that has changed since an export")
    .action(async (typed: string, options: JobOptions & ApplyOptions) => {
      const result = await request(io, options, (context) => diff(context, typed, options));
      await io.result(result, (paint) => fileReport(paint, result, true));
    });
