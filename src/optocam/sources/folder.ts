// The local folder that photos are fetched into. A photo appears there whole, and never replaces another.
import { createHash } from "node:crypto";
import { lstatSync, mkdirSync, readdirSync, realpathSync, rmdirSync, rmSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { errorCode, unless } from "../../core/errno.ts";
import { briefMessageOf, Failure } from "../../core/failure.ts";
import { photoAt, resolveFolder } from "../photos/scan.ts";
import { disk, readRegular, setFileDate, syncDirectory, withFile } from "../stores/directory/disk.ts";
import { linkIfFree } from "../stores/directory/link.ts";
import { missingMount } from "../stores/directory/mounts.ts";
import { candidateKeys } from "../stores/place.ts";
import { hasFetchedInto } from "./record.ts";
import type { RemoteFile } from "./source.ts";

/** Holds downloads until they are whole. Scans pass over it, as over any name with a leading dot. */
export const PARTS_FOLDER = ".optocam-parts";

/** This one photo cannot be fetched, and the others can. */
export class PhotoFailed extends Error {}

/** Errors that a name causes, as on a disk that does not allow all its characters. */
const NAME_ERRORS = ["ENAMETOOLONG", "EINVAL", "EILSEQ", "ENOTDIR"];

/** Whether the folder is missing and new. One that has gone since the last fetch may be on an unmounted disk. */
export function isFolderToMake(given: string): boolean {
  const path = resolve(given);
  const parent = unless(["ENOENT", "ENOTDIR", "EACCES"], () => realpathSync.native(dirname(path)));
  if (!parent || unless(["ENOENT", "ENOTDIR", "EACCES"], () => lstatSync(path))) return false;
  return !hasFetchedInto(join(parent, basename(path)));
}

/** The folder's real path. The first fetch makes it. */
export function prepareFolder(given: string): string {
  // Photos that landed below an empty mount point would count as fetched, and be hidden by the next mount.
  const mountPoint = missingMount(resolve(given));
  if (mountPoint)
    throw new Failure("unreachable", `The photo folder is on ${mountPoint}, which is not mounted.`, {
      hint: "Mount it. The photos are still on the camera.",
    });
  try {
    if (isFolderToMake(given)) unless(["EEXIST"], () => mkdirSync(given));
  } catch (error) {
    throw cannotWrite(given, error);
  }
  return resolveFolder(given);
}

export function cannotWrite(folder: string, error: unknown): Failure {
  if (error instanceof Failure) return error;
  const isFull = ["ENOSPC", "EDQUOT"].includes(errorCode(error) ?? "");
  return new Failure("failed", `Cannot write to the photo folder ${folder}: ${briefMessageOf(error)}`, {
    hint: `The photos are still on the camera. ${isFull ? "Free some space, as with 'optocam prune'." : "Check the folder's owner and its disk."}`,
    cause: error,
  });
}

/** Whether a name from the camera stays below the folder, and clear of hidden files such as our own. */
export const isSafeName = (name: string) =>
  !name.includes("\0") && name.split("/").every((part) => part !== "" && !part.startsWith("."));

/** Undefined unless there is a regular file at `path`. */
export async function hashFile(path: string): Promise<string | undefined> {
  const hash = createHash("sha256");
  return (await readRegular(path, (chunk) => hash.update(chunk))) ? hash.digest("hex") : undefined;
}

/** Whether the folder has a file of this name and size, which may then be the same photo. */
export const hasLookalike = (folder: string, { name, size }: RemoteFile) =>
  unless(NAME_ERRORS, () => photoAt(join(folder, name))?.size) === size;

/** Whether the file at `path` has this content. If so, it is made durable, as whoever wrote it may not have. */
export async function holdsDurably(path: string, size: number, sha256: string): Promise<boolean> {
  if (unless(NAME_ERRORS, () => photoAt(path)?.size) !== size || (await hashFile(path)) !== sha256)
    return false;
  await withFile(path, "r", disk.fsync);
  await syncDirectory(dirname(path));
  return true;
}

/** Follows no link, since one could lead out of the folder. */
async function makeParents(folder: string, name: string): Promise<void> {
  let parent = folder;
  for (const part of name.split("/").slice(0, -1)) {
    const path = join(parent, part);
    unless(["EEXIST"], () => mkdirSync(path));
    if (!lstatSync(path).isDirectory()) throw new PhotoFailed(`${path} is a link or a file, and no folder`);
    await syncDirectory(parent);
    parent = path;
  }
}

/** Moves a finished download to its name, or beside another photo of that name. Gives where it is. */
export async function placePhoto(folder: string, part: string, file: RemoteFile, sha256: string) {
  await withFile(part, "r+", async (fd) => {
    await setFileDate(fd, file.mtime * 1000);
    await disk.fsync(fd);
  });
  try {
    await makeParents(folder, file.name);
    for (const path of candidateKeys(join(folder, file.name), sha256)) {
      const isNew = await linkIfFree(part, path);
      if (!isNew && !(await holdsDurably(path, file.size, sha256))) continue;
      rmSync(part, { force: true });
      if (isNew) await syncDirectory(dirname(path));
      return { path, isNew };
    }
  } catch (error) {
    if (!NAME_ERRORS.includes(errorCode(error) ?? "")) throw error;
    throw new PhotoFailed(`the folder cannot take its name: ${briefMessageOf(error)}`);
  }
  throw new PhotoFailed("every name for it holds other content");
}

/** Removes the downloads that are not in `keep`, and their folder once it is empty. */
export function removeParts(folder: string, keep = new Set<string>()): void {
  const parts = join(folder, PARTS_FOLDER);
  for (const name of unless(["ENOENT"], () => readdirSync(parts)) ?? []) {
    if (!keep.has(join(parts, name))) rmSync(join(parts, name), { recursive: true, force: true });
  }
  unless(["ENOENT", "ENOTEMPTY"], () => rmdirSync(parts));
}
