import { statSync } from "node:fs";
import { parse } from "node:path";
import { unless } from "../../../core/errno.ts";
import { Failure } from "../../../core/failure.ts";
import { documentOf } from "../../presets/formats/write-document.ts";
import { nameArgument } from "../arguments.ts";
import type { RequestContext } from "../request.ts";
import { saveFile } from "../save-file.ts";

function refuseOverwrite(file: string): void {
  const existing = unless(["ENOENT", "ENOTDIR", "EACCES"], () => statSync(file));
  if (!existing?.isFile() || existing.size === 0) return;
  throw new Failure("invalid", `This overwrites ${file}.`, {
    hint: "Add --yes to go ahead.",
    fields: { reason: "needs_consent" },
  });
}

/** Writes the live state to a .dspipreset. With no file, the result has that file's `text` instead. */
export async function exportPreset(
  { run }: RequestContext,
  file?: string,
  { yes }: { yes?: boolean | undefined } = {},
): Promise<{ file?: string; text?: string }> {
  const path = file === undefined ? undefined : nameArgument(file, "the file's path");
  if (path !== undefined && !yes) refuseOverwrite(path);
  const status = await run("status", undefined);
  const snapshot = await run("snapshot", undefined);
  const name = path === undefined ? status.active_name : parse(path).name;
  const text = `${JSON.stringify(documentOf(snapshot, status, name), null, 2)}\n`;
  if (path === undefined) return { text };
  await saveFile(path, text);
  return { file: path };
}
