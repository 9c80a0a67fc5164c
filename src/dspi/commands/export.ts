import { statSync } from "node:fs";
import { parse } from "node:path";
import { confirm } from "../../cli/confirm.ts";
import type { Define } from "../../cli/program.ts";
import { unless } from "../../core/errno.ts";
import { printable } from "../../core/text.ts";
import { saveFile } from "../library/save-file.ts";
import { documentOf } from "../presets/formats/write-document.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { request } from "./shared/request.ts";

export const define: Define = (command, io) =>
  withJobOptions(command.option("-y, --yes", "overwrite the file without asking"))
    .description("Write the live state to a .dspipreset, which the DSPi Consoles and 'dspi apply' read.")
    .argument("<file>", "where to write it, or - for stdout")
    .example("dspi export desk.dspipreset", "Keep a copy of the live state")
    .example("dspi export ~/.config/dspi/presets/party.dspipreset", "Make it the preset called party")
    .action(async (file: string, options: JobOptions & { yes?: boolean }) => {
      const isPiped = file === "-";
      const existing = isPiped ? undefined : unless(["ENOENT", "ENOTDIR", "EACCES"], () => statSync(file));
      if (existing?.isFile() && existing.size > 0) await confirm(`This overwrites ${file}.`, options);
      const { status, snapshot, ...result } = await request(io, options, async (run) => ({
        status: await run("status", undefined),
        snapshot: await run("snapshot", undefined),
      }));
      const text = `${JSON.stringify(documentOf(snapshot, status, isPiped ? status.active_name : parse(file).name), null, 2)}\n`;
      if (isPiped) return io.stdout.write(text);
      await saveFile(file, text);
      await io.result(
        { ...result, file },
        (paint) => `${paint.green("Exported")} the live state to ${printable(file)}.`,
      );
    });
