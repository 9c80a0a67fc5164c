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
import { type EntryFields, LONGEST_FIELD, type StreamEntry } from "../../queue/entries.ts";
import type { WorkerSettings } from "../settings.ts";
import { type FinishedJob, photoOf, type ValidEntry } from "./job.ts";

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

/** Gives the entry with the file that it names, or the result that it has without one. May throw `Unreadable`. */
export function validateEntry(
  entry: StreamEntry,
  { camera, folder }: WorkerSettings,
  readiness: Readiness,
): ValidEntry | EntryResult {
  const { fields } = entry;
  const flaw = flawIn(fields);
  if (flaw) return dead(`malformed entry: ${flaw}`);
  if (fields.camera && fields.camera !== camera.id) return dead("it was queued for another camera");
  if (fields.folder && fields.folder !== folder && isSyncedHere(fields.folder)) {
    return { kind: "waiting", reason: `it waits for a sync of ${fields.folder}`, folder: fields.folder };
  }
  const isOurs = fields.camera !== undefined && fields.fingerprint !== undefined;
  const nameOf = (path: string) => (isWithin(folder, path) ? pathBelow(folder, path) : enqueuedName(path));
  const { path: given = "", image_id: imageId = "" } = fields;
  try {
    const path = realpathSync.native(isAbsolute(given) ? given : resolve(folder, given));
    const name = nameOf(path);
    if (name === undefined) return OUTSIDE;
    if (/(^|\/)\.optocam-/.test(name)) return dead("its name is kept for optocam's own files");
    const photo = photoAt(path, name);
    if (!photo) return dead("its path is not a regular file");
    // Our own scan queues only finished files.
    return isOurs || readiness.isReady(photo) ? { ...entry, imageId, photo } : STILL_WRITING;
  } catch (error) {
    if (!errorCode(error)) throw error;
    if (nameOf(resolve(folder, given)) === undefined) return OUTSIDE;
    if (["ENOENT", "ENOTDIR", "ELOOP", "ENAMETOOLONG"].includes(errorCode(error) ?? "")) {
      return isOurs ? { kind: "cleared", reason: "the file was deleted" } : dead("there is no such file");
    }
    throw new Unreadable(error);
  }
}

/** A scan skips a photo that another program has queued. If that entry was bad, gives the photo to queue anew. */
export function photoOfBadEntry(job: FinishedJob, folder: string): Photo | undefined {
  const { path = "", fingerprint } = job.entry.fields;
  if (job.state.result.kind !== "dead" || photoOf(job) || fingerprint || !isWithin(folder, path))
    return undefined;
  const name = relative(folder, path);
  if (!isMediaName(basename(name)) || /(^|\/)\./.test(name)) return undefined;
  try {
    return realpathSync.native(path) === path ? photoAt(path, name) : undefined;
  } catch {
    // Then no scan found it either.
    return undefined;
  }
}
