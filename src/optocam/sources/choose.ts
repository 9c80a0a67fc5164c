import { basename } from "node:path";
import { isSystemFolderName } from "../photos/file-types.ts";
import type { PhotoFilter } from "../photos/filter.ts";
import { isWanted } from "../photos/scan.ts";
import { isSafeName } from "./folder.ts";
import type { FetchRecord } from "./record.ts";
import type { RemoteFile } from "./source.ts";

/** The files that a scan of the same folder would take, less those already fetched. The oldest come first. */
export function chooseFiles(files: RemoteFile[], filter: PhotoFilter, record: FetchRecord | undefined) {
  const photos = files.filter(
    ({ name }) =>
      isSafeName(name) &&
      !name.split("/").slice(0, -1).some(isSystemFolderName) &&
      isWanted(filter, basename(name), name),
  );
  const wanted = photos.filter((file) => !record?.has(file)).sort((a, b) => a.mtime - b.mtime);
  return { wanted, photos: photos.length, skipped: files.length - photos.length };
}
