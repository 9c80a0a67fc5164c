import type { Define } from "../../cli/program.ts";
import { printable } from "../../core/text.ts";
import { undo } from "../library/operations/set.ts";
import { changeLines } from "./shared/change-report.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { noteLines } from "./shared/notes.ts";
import { request } from "./shared/request.ts";

export const define: Define = (command, io) =>
  withJobOptions(
    command
      .option("-n, --dry-run", "show what would change, and change nothing")
      .option("--force", "write the earlier values even if the device has been changed since"),
  )
    .description(
      "Take back the last file apply, 'dspi set' or 'dspi reset' on this device, whoever made it. Repeat it to go back as many as ten. It refuses if a slot has been loaded or those settings have been changed since.",
    )
    .example("dspi undo", "Take back the last change")
    .example("dspi undo --dry-run", "See what that would do")
    .action(async (options: JobOptions & { dryRun?: boolean; force?: boolean }) => {
      const result = await request(io, options, (context) => undo(context, options));
      await io.result(result, (paint) => {
        const what = `"${printable(result.undone)}"`;
        const verdict = options.dryRun
          ? `That would take back ${what}. Nothing was written.`
          : `${paint.green("Took back")} ${what}, read back in ${result.ms} ms.`;
        return [...changeLines(paint, result.changes), verdict, ...noteLines(paint, result.notes)].join("\n");
      });
    });
