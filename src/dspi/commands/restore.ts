import type { Define } from "../../cli/program.ts";
import { table } from "../../cli/table.ts";
import { printable } from "../../core/text.ts";
import { restore } from "../library/operations/restore.ts";
import { bootReport } from "./shared/boot-report.ts";
import { withConsent } from "./shared/consent.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { noteLines } from "./shared/notes.ts";
import { request } from "./shared/request.ts";

export const define: Define = (command, io) =>
  withJobOptions(command.option("-y, --yes", "overwrite slots without asking"))
    .description(
      [
        "Write a backup to a device of either chip. Only slots that differ are written, and slots that the backup lacks are left alone.",
        "The device is muted meanwhile, and then plays the slot that was active in the backup, no louder than its volumes were. If it is cut short, run it again.",
      ].join("\n\n"),
    )
    .argument("<folder>", "a folder that 'dspi backup' has written")
    .example("dspi restore living-room", "Set up a new board like the old one")
    .action(async (folder: string, options: JobOptions & { yes?: boolean }) => {
      const result = await request(io, options, (context) =>
        withConsent(options, (yes) => restore(context, folder, { yes: Boolean(yes) })),
      );
      const rows = result.slots.map(({ slot, name, state }) => [slot, printable(name), state]);
      await io.result(result, (paint) =>
        [
          table(paint, ["SLOT", "NAME", "STATE"], rows),
          `${paint.green("Restored")} ${printable(folder)}. Slot ${result.active} is active. ${bootReport(result)}`,
          ...noteLines(paint, result.notes),
        ].join("\n"),
      );
    });
