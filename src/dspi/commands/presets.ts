import type { Define } from "../../cli/program.ts";
import { table } from "../../cli/table.ts";
import { printable } from "../../cli/text.ts";
import { type JobOptions, withJobOptions } from "./device-options.ts";
import { request } from "./request.ts";

export const define: Define = (command, io) =>
  withJobOptions(command)
    .description("List the device's ten preset slots, and mark the active one.")
    .example("dspi presets", "Show the slots")
    .action(async (options: JobOptions) => {
      const result = await request(io, options, (run) => run("listSlots", undefined));
      await io.result(result, (paint) =>
        table(
          paint,
          ["SLOT", "NAME", "STATE"],
          result.slots.map(({ slot, name, occupied }) => {
            const state = [slot === result.active && paint.green("active"), !occupied && paint.dim("empty")];
            return [slot, printable(name), state.filter(Boolean).join(", ") || "saved"];
          }),
        ),
      );
    });
