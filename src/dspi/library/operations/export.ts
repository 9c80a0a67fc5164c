import { parse } from "node:path";
import type { RunJob } from "../../owner/jobs.ts";
import { documentOf } from "../../presets/formats/write-document.ts";
import { filterTextOf } from "../../presets/formats/write-filters.ts";
import { nameArgument } from "../arguments.ts";
import type { RequestContext } from "../request.ts";
import { refuseOverwrite, saveFile } from "../save-file.ts";

async function filterText(run: RunJob): Promise<string> {
  const { readings, chip } = await run("readSettings", { names: ["input", "output"] });
  return filterTextOf(readings, chip);
}

async function documentText(run: RunJob, path: string | undefined): Promise<string> {
  const status = await run("status", undefined);
  const snapshot = await run("snapshot", undefined);
  const name = path === undefined ? status.active_name : parse(path).name;
  return `${JSON.stringify(documentOf(snapshot, status, name), null, 2)}\n`;
}

/**
 * Writes the live state to a .dspipreset, or its filters to a file whose name ends in .txt. With no file, the
 * result has the .dspipreset's `text` instead.
 */
export async function exportPreset(
  { run }: RequestContext,
  file?: string,
  { yes }: { yes?: boolean | undefined } = {},
): Promise<{ format: "dspipreset" | "console"; file?: string; text?: string }> {
  const path = file === undefined ? undefined : nameArgument(file, "the file's path");
  if (path !== undefined && !yes) refuseOverwrite(path);
  const format = path?.toLowerCase().endsWith(".txt") ? "console" : "dspipreset";
  const text = format === "console" ? await filterText(run) : await documentText(run, path);
  if (path === undefined) return { format, text };
  await saveFile(path, text);
  return { format, file: path };
}
