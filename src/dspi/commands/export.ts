import type { Define } from "../../cli/program.ts";

import { printable } from "../../core/text.ts";

import { exportPreset } from "../library/operations/export.ts";
import { withConsent } from "./shared/consent.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { request } from "./shared/request.ts";

export const define: Define = (command, io) =>
  withJobOptions(command.option("-y, --yes", "overwrite the file without asking"))
    .description(
      "Write the live state to a .dspipreset, which the DSPi Consoles and 'dspi apply' read. A name that ends in .txt gets the Consoles' filter text instead: bands, crossovers, preamps, and which outputs are on.",
    )
    .argument("<file>", "where to write it, or - for stdout")
    .example("dspi export desk.dspipreset", "Keep a copy of the live state")
    .example("dspi export eq.txt", "Write the filters as text")
    .example("dspi export ~/.config/dspi/presets/party.dspipreset", "Make it the preset called party")
    .action(async (file: string, options: JobOptions & { yes?: boolean }) => {
      const path = file === "-" ? undefined : file;
      const result = await request(io, options, (context) =>
        withConsent(options, (yes) => exportPreset(context, path, { yes: Boolean(yes) })),
      );
      if (result.text !== undefined) return io.stdout.write(result.text);
      await io.result(result, (paint) =>
        result.format === "console"
          ? `${paint.green("Exported")} the filters and preamps to ${printable(file)}. For routes, output gains, delays and effects too, export a .dspipreset.`
          : `${paint.green("Exported")} the live state to ${printable(file)}.`,
      );
    });
