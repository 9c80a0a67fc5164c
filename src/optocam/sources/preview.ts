// Looking at the camera without fetching, for `doctor` and `sync --dry-run`.
import { existsSync } from "node:fs";
import type { PhotoFilter } from "../photos/filter.ts";
import { resolveFolder } from "../photos/scan.ts";
import { chooseFiles } from "./choose.ts";
import { openSource, type SourceOptions } from "./open.ts";
import { FetchRecord } from "./record.ts";

export async function previewFetch(options: SourceOptions, folder: string, filter: PhotoFilter) {
  const source = await openSource(options);
  const connection = await source.connect(new AbortController().signal);
  try {
    const { files, problems, now } = await connection.list();
    const chosen = chooseFiles(
      files,
      filter,
      existsSync(folder) ? new FetchRecord(resolveFolder(folder)) : undefined,
    );
    const clockAheadMs = now * 1000 - Date.now();
    return { ...chosen, problems, clockAheadMs, label: source.label, hasHashes: Boolean(connection.hash) };
  } finally {
    connection.close();
  }
}
