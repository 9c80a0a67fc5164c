// The only code that deletes from the photo folder. A photo is renamed first, since that can be undone.
import { lstatSync, readdirSync, renameSync, unlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { errorCode, unless } from "../../core/errno.ts";
import { FileChanged } from "../photos/reading.ts";
import { type Photo, photoAt } from "../photos/scan.ts";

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
  for (const name of readdirSync(folder)) if (name.startsWith(ASIDE)) putBack(join(folder, name));
}

const unsettled = new Set<string>();
// A failure or a signal ends the process without waiting for the other photos' answers.
process.prependOnceListener("exit", () => unsettled.forEach(putBack));

/**
 * Deletes the photo if `isSafe` says so while the photo's own name leads nowhere. A full card may have no room
 * for a longer name. Then only `isKnownApart`, which says that the store is elsewhere, lets the photo go.
 */
export async function deleteIf(
  photo: Photo,
  isKnownApart: boolean,
  isSafe: () => Promise<boolean>,
): Promise<boolean> {
  const aside = join(dirname(photo.path), asideName(photo.path));
  try {
    renameSync(photo.path, aside);
  } catch (error) {
    if (!isKnownApart || !["ENOSPC", "EDQUOT", "ENAMETOOLONG"].includes(errorCode(error) ?? "")) throw error;
    unlinkSync(photo.path);
    return true;
  }
  unsettled.add(aside);
  try {
    if (!(await isSafe())) return false;
    const now = photoAt(aside);
    if (now?.size !== photo.size || now.mtimeMs !== photo.mtimeMs) throw new FileChanged();
    unlinkSync(aside);
    unsettled.delete(aside);
    return true;
  } finally {
    if (unsettled.delete(aside)) putBack(aside);
  }
}
