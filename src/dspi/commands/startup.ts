import type { Define } from "../../cli/program.ts";
import { startup } from "../library/operations/slots.ts";
import { bootReport } from "./shared/boot-report.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { request } from "./shared/request.ts";

export const define: Define = (command, io) =>
  withJobOptions(command)
    .description(
      "Show or choose the slot that the device loads when it is switched on. Choosing writes flash, and mutes the audio for a moment.",
    )
    .argument(
      "[slot]",
      "a slot's number or name, or last for whichever was active (slot:last is a slot of that name)",
    )
    .example("dspi startup", "See what the device will play after a power cut")
    .example("dspi startup vocal", "Always start with the slot called vocal")
    .example("dspi startup last", "Start with the slot that was active last")
    .action(async (typed: string | undefined, options: JobOptions) => {
      const result = await request(io, options, (context) => startup(context, typed));
      await io.result(result, () => bootReport(result));
    });
