// An entry is not trusted: any program can write one.
import { realpathSync } from "node:fs";
import { basename, isAbsolute, relative, resolve } from "node:path";
import { errorCode } from "../../../core/errno.ts";
import { enqueuedName } from "../../local/enqueued-paths.ts";
import { isSyncedHere } from "../../local/folders.ts";
import type { Readiness } from "../../photos/finished.ts";
import { Unreadable } from "../../photos/reading.ts";
import { isMediaName, isWithin, type Photo, pathBelow, photoAt } from "../../photos/scan.ts";
import type { EntryResult } from "../../queue/commit.ts";
import { type EntryFields, LONGEST_FIELD } from "../../queue/entries.ts";
import type { Job, WorkerSettings } from "./job.ts";

export const STILL_WRITING: EntryResult = { kind: "waiting", reason: "the file is still being written" };
export const CHANGED: EntryResult = { kind: "cleared", reason: "the file changed after it was queued" };

const dead = (reason: string): EntryResult => ({ kind: "dead", reason });

const OUTSIDE = dead("its path is outside the photo folder");

function flawIn(fields: EntryFields): string | undefined {
  for (const name of ["image_id", "path", "timestamp"] as const) {
    const value = fields[name];
    if (!value) return `it has no ${name}`;
    if (value.includes("\0")) return `its ${name} holds a NUL`;
    if (Buffer.byteLength(value) > LONGEST_FIELD) return `its ${name} is over ${LONGEST_FIELD} bytes long`;
  }
  return /^\d{1,12}$/.test(fields.version ?? "0")
    ? undefined
    : "its version is not a whole number of up to 12 digits";
}

/** Gives the file that an entry names, or how the entry ends without one. May throw `Unreadable`. */
export function validateEntry(
  fields: EntryFields,
  { camera, folder }: WorkerSettings,
  readiness: Readiness,
): Photo | EntryResult {
  const flaw = flawIn(fields);
  if (flaw) return dead(`malformed entry: ${flaw}`);
  if (fields.camera && fields.camera !== camera.id) return dead("it was queued for another camera");
  if (fields.folder && fields.folder !== folder && isSyncedHere(fields.folder)) {
    return { kind: "waiting", reason: `it waits for a sync of ${fields.folder}`, folder: fields.folder };
  }
  const isOurs = fields.camera !== undefined && fields.fingerprint !== undefined;
  const nameOf = (path: string) => (isWithin(folder, path) ? pathBelow(folder, path) : enqueuedName(path));
  const { path: given = "" } = fields;
  try {
    const path = realpathSync.native(isAbsolute(given) ? given : resolve(folder, given));
    const name = nameOf(path);
    if (name === undefined) return OUTSIDE;
    if (/(^|\/)\.optocam-/.test(name)) return dead("its name is kept for optocam's own files");
    const photo = photoAt(path, name);
    if (!photo) return dead("its path is not a regular file");
    // Our own entries were judged when they were queued.
    return isOurs || readiness.isReady(photo) ? photo : STILL_WRITING;
  } catch (error) {
    if (!errorCode(error)) throw error;
    if (nameOf(resolve(folder, given)) === undefined) return OUTSIDE;
    if (["ENOENT", "ENOTDIR", "ELOOP", "ENAMETOOLONG"].includes(errorCode(error) ?? "")) {
      return isOurs ? { kind: "cleared", reason: "the file was deleted" } : dead("there is no such file");
    }
    throw new Unreadable(error);
  }
}

/** A scan passes over a photo that another program's entry names. If that entry was bad, the photo is still owed. */
export function photoBehind({ entry: { fields }, ending, photo }: Job, folder: string): Photo | undefined {
  const { path = "", fingerprint } = fields;
  if (ending?.kind !== "dead" || photo || fingerprint || !isWithin(folder, path)) return undefined;
  const name = relative(folder, path);
  if (!isMediaName(basename(name)) || /(^|\/)\./.test(name)) return undefined;
  try {
    return realpathSync.native(path) === path ? photoAt(path, name) : undefined;
  } catch {
    // Then no scan found it either.
    return undefined;
  }
}
