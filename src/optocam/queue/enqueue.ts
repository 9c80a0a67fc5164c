import type { Photo } from "../photos/scan.ts";
import type { EntryFields } from "./entries.ts";
import checkArrivedLua from "./lua/check-arrived.lua";
import enqueueLua from "./lua/enqueue.lua";
import getArrivedPagesLua from "./lua/get-arrived-pages.lua";
import setArrivedPagesLua from "./lua/set-arrived-pages.lua";
import { type Queue, script } from "./script.ts";

const checkArrived = script<{ files: [path: string, fingerprint: string][] }, string>(checkArrivedLua);

/** The photos that our own commit has not recorded at this store as they now are. */
export async function notArrived(queue: Queue, photos: Photo[]): Promise<Photo[]> {
  const marks = await checkArrived(queue, { files: photos.map((photo) => [photo.path, photo.fingerprint]) });
  return photos.filter((_, index) => marks[index] === "?");
}

/**
 * The digests of the pages of a folder's last scan whose photos had all arrived, with spaces between,
 * and whether any photo at all has arrived at this store.
 */
export const arrivedPages = script<{ folder: string }, { digests: string; hasAny: boolean }>(
  getArrivedPagesLua,
);

export const noteArrivedPages = script<{ folder: string; digests: string }, false>(setArrivedPagesLua);

/** `excluded` is dead or dropped, and `full` found no room under the backlog limit. */
export type EnqueueResult = "queued" | "already-queued" | "arrived" | "excluded" | "full";

/** Safe to repeat: a file that is queued, or that arrived since it was looked up, is not added again. */
export const enqueue = script<{ entries: EntryFields[]; maxBacklog: number }, EnqueueResult[]>(enqueueLua);
