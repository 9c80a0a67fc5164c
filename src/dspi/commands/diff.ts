import type { Define } from "../../cli/program.ts";
import { stopSignal } from "../../cli/signals.ts";
import { type ApplyOptions, diff } from "../library/operations/apply.ts";
import { compare } from "../library/operations/compare.ts";
import { fileReport } from "./shared/change-report.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { withApplyOptions } from "./shared/preset-options.ts";
import { request } from "./shared/request.ts";

export const define: Define = (command, io) =>
  withJobOptions(withApplyOptions(command))
    .description(
      "Show what applying a preset file would change. Nothing is written. With two files, show how they differ, which needs no device.",
    )
    .argument("<preset>", "a file, or a name in the presets folder")
    .argument("[other]", "a second file, to compare with in place of the device")
    .example("dspi diff room.txt", "Compare a REW file with the live state")
    .example("dspi diff old.txt new.peace", "Compare two files")
    .example("dspi diff backup.dspipreset --volumes --wiring", "See all that has changed since an export")
    .action(async (typed: string, other: string | undefined, options: JobOptions & ApplyOptions) => {
      if (other !== undefined) {
        const { compareReport } = await import("./shared/compare-report.ts");
        const compared = await compare({ signal: stopSignal() }, typed, other, options);
        return io.result(compared, (paint) => compareReport(paint, compared));
      }
      const result = await request(io, options, (context) => diff(context, typed, options));
      await io.result(result, (paint) => fileReport(paint, result, true));
    });
