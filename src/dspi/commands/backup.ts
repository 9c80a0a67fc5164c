import type { Define } from "../../cli/program.ts";
import { plural, printable } from "../../core/text.ts";
import { backup } from "../library/operations/backup.ts";
import { withConsent } from "./shared/consent.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { noteLines } from "./shared/notes.ts";
import { request } from "./shared/request.ts";

export const define: Define = (command, io) =>
  withJobOptions(command.option("-y, --yes", "overwrite an earlier backup without asking"))
    .description(
      [
        "Write every slot to a folder as a .dspipreset, with the names, the start-up slot and the device's own settings.",
        "A slot can be read only by loading it, so the device is muted meanwhile. The active slot and its unsaved edits are put back, after Ctrl-C too.",
      ].join("\n\n"),
    )
    .argument("<folder>", "where to write it")
    .example("dspi backup living-room", "Keep a copy of the whole device")
    .action(async (folder: string, options: JobOptions & { yes?: boolean }) => {
      const result = await request(io, options, (context) =>
        withConsent(options, (yes) => backup(context, folder, { yes: Boolean(yes) })),
      );
      await io.result(result, (paint) =>
        [
          ...result.slots.map(({ file }) => printable(file)),
          `${paint.green("Backed up")} ${plural(result.slots.length, "slot")} to ${printable(folder)}.`,
          ...noteLines(paint, result.notes),
        ].join("\n"),
      );
    });
