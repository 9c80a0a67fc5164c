import type { Define } from "../../cli/program.ts";
import { printable } from "../../core/text.ts";
import { rename } from "../library/operations/slots.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { request } from "./shared/request.ts";

export const define: Define = (command, io) =>
  withJobOptions(command)
    .description("Rename a slot. The audio is muted for a moment.")
    .argument("<slot>", "its number or name")
    .argument("<name>", "the new name, of up to 31 bytes")
    .example("dspi rename vocal speech", "Call the vocal slot speech")
    .action(async (slot: string, name: string, options: JobOptions) => {
      const result = await request(io, options, (context) => rename(context, slot, name));
      await io.result(
        result,
        (paint) => `${paint.green("Renamed")} slot ${result.slot} to ${printable(result.name)}.`,
      );
    });
