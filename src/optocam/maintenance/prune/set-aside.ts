// The only code that deletes from the photo folder. A photo is renamed first, since that can be undone.
import { lstatSync, opendirSync, renameSync, unlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { errorCode, unless } from "../../../core/errno.ts";
import { FileChanged } from "../../photos/reading.ts";
import { type Photo, photoAt } from "../../photos/scan.ts";

const ASIDE = ".optocam-prune.";

export const asideName = (path: string) => ASIDE + basename(path);

/** The camera may have used the name again meanwhile. */
function putBack(aside: string): void {
  const folder = dirname(aside);
  let name = basename(aside).slice(ASIDE.length);
  while (lstatSync(join(folder, name), { throwIfNoEntry: false })) name = `kept-${name}`;
  unless(["ENOENT"], () => renameSync(aside, join(folder, name)));
}

/** Puts back what a prune that was killed had set aside in `folder`. */
export function putAllBack(folder: string): void {
  const names: string[] = [];
  const listing = opendirSync(folder);
  try {
    for (let entry = listing.readSync(); entry; entry = listing.readSync())
      if (entry.name.startsWith(ASIDE)) names.push(entry.name);
  } finally {
    listing.closeSync();
  }
  for (const name of names) putBack(join(folder, name));
}

const setAside = new Set<string>();
// A failure or a signal ends the process while other photos may still be under their temporary names.
process.prependOnceListener("exit", () => setAside.forEach(putBack));

/**
 * Deletes the photo if `isSafe` says so while the photo is under a temporary name. A full card may have no
 * room for that name. The photo is then deleted only with `isKnownSeparate`: the store was shown to be elsewhere.
 */
export async function deleteIf(
  photo: Photo,
  isKnownSeparate: boolean,
  isSafe: () => Promise<boolean>,
): Promise<boolean> {
  const aside = join(dirname(photo.path), asideName(photo.path));
  try {
    renameSync(photo.path, aside);
  } catch (error) {
    if (!isKnownSeparate || !["ENOSPC", "EDQUOT", "ENAMETOOLONG"].includes(errorCode(error) ?? ""))
      throw error;
    unlinkSync(photo.path);
    return true;
  }
  setAside.add(aside);
  try {
    if (!(await isSafe())) return false;
    const now = photoAt(aside);
    if (now?.size !== photo.size || now.mtimeMs !== photo.mtimeMs) throw new FileChanged();
    unlinkSync(aside);
    setAside.delete(aside);
    return true;
  } finally {
    if (setAside.delete(aside)) putBack(aside);
  }
}
