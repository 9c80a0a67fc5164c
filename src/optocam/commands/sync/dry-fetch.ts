// `sync --dry-run --from`: lists what is new on the camera, and then what the folder has to send.
import { existsSync } from "node:fs";
import type { Output } from "../../../cli/output.ts";
import { plural, printable } from "../../../core/text.ts";
import { loadFilter } from "../../photos/filter.ts";
import { previewFetch } from "../../sources/preview.ts";
import { size } from "../shared/format.ts";
import { folderOf } from "../shared/options.ts";
import type { WorkerFlags } from "../shared/worker-options.ts";
import { dryRun } from "./dry-run.ts";

export async function dryFetch(given: string | undefined, from: string, options: WorkerFlags, io: Output) {
  const folder = folderOf(given);
  const { wanted, problems, label } = await previewFetch(
    { ...options, from },
    folder,
    await loadFilter(options),
  );
  for (const problem of problems) io.warn(`On the camera: ${problem}`);
  const paths = wanted.map(({ name }) => name);
  const bytes = wanted.reduce((sum, file) => sum + file.size, 0);
  const fields = { dry_run: true, from: label, fetched: 0, would_fetch: paths.length, fetch_paths: paths };
  const lines = [
    ...paths.map((path) => `fetch ${path}`),
    `Would fetch ${plural(paths.length, "file")} (${size(bytes)}) from ${label}.`,
  ];
  if (options.to && existsSync(folder)) return dryRun(given, options, io, { fields, lines });
  return io.result(fields, () => lines.map(printable).join("\n"));
}
