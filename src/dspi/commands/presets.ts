import type { Define } from "../../cli/program.ts";
import { table } from "../../cli/table.ts";
import { printable } from "../../core/text.ts";
import { presets } from "../library/operations/slots.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { withPresetsFolder } from "./shared/preset-options.ts";
import { request } from "./shared/request.ts";

export const define: Define = (command, io) =>
  withPresetsFolder(withJobOptions(command))
    .description(
      "List the device's ten preset slots, with the active one and the start-up slot marked, and the files in the presets folder.",
    )
    .example("dspi presets", "Show the slots and the preset files")
    .action(async (options: JobOptions & { presets?: string }) => {
      const result = await request(io, options, presets);
      await io.result(result, (paint) => {
        const { files } = result;
        const slots = result.slots.map(({ slot, name, occupied }) => {
          const state = [
            slot === result.active && paint.green("active"),
            slot === result.startup && "start-up",
            !occupied && paint.dim("empty"),
          ];
          return [slot, printable(name), state.filter(Boolean).join(", ") || "saved"];
        });
        const named = files.map(({ name, path }) => [printable(name), printable(path)]);
        const folder = files.length > 0 ? `\n\n${table(paint, ["NAME", "FILE"], named)}` : "";
        const last =
          result.startup === "last" ? "\nThe device starts with the slot that was active last." : "";
        return table(paint, ["SLOT", "NAME", "STATE"], slots) + last + folder;
      });
    });
