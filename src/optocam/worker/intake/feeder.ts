import pMap from "p-map";
import { type Camera, imageId } from "../../local/camera.ts";
import type { Readiness } from "../../photos/finished.ts";
import { digestOf, stablePages } from "../../photos/pages.ts";
import type { Photo } from "../../photos/scan.ts";
import { arrivedPages, enqueue, notArrived, noteArrivedPages } from "../../queue/enqueue.ts";
import type { EntryFields } from "../../queue/entries.ts";
import type { Queue } from "../../queue/script.ts";
import type { Log } from "../jobs/job.ts";
import { Uplink } from "../uplink.ts";

/** Enough to hide a distant Redis's round trips. */
const PAGES_IN_FLIGHT = 6;

export interface Feeding {
  queue: Queue;
  camera: Camera;
  /** Unset for `enqueue`, whose entries any of this camera's workers may take. */
  folder?: string;
  readiness: Readiness;
  maxBacklog: number;
  log: Log;
  /** Photos are on their way to Redis, so a claim sent now will find them. */
  onOffered?(): void;
  /** Told of each photo that is now in line, and whether this call put it there. */
  onInLine?(photo: Photo, isNew: boolean): void;
  /** Call before adding. What it gives resolves to whether room may have been made since. */
  watchRoom?(): () => Promise<boolean>;
  signal?: AbortSignal;
  /** The photos are the whole of `folder`. Pages of them that had all arrived need not cross the link again. */
  isWholeFolder?: boolean;
  /** Also queue what has arrived, or was dropped or forgotten. */
  again?: boolean | undefined;
}

export interface Fed {
  queued: number;
  /** Stored, in line already, dead or dropped. */
  known: number;
  unfinished: number;
  /** Left in the folder because the backlog is full. */
  heldBack: number;
}

/** Puts in line each finished photo that has not arrived. */
export async function feed(photos: Iterable<Photo>, feeding: Feeding): Promise<Fed> {
  const { queue, camera, folder, readiness, maxBacklog, log } = feeding;
  const fed: Fed = { queued: 0, known: 0, unfinished: 0, heldBack: 0 };
  const before = folder && feeding.isWholeFolder ? await arrivedPages(queue, { folder }) : undefined;
  const knownPages = new Set(before?.digests.split(" "));
  const arrived: string[] = [];
  const uplink = new Uplink();
  let hasWarned = false;
  const fieldsOf = (photo: Photo): EntryFields => ({
    image_id: imageId(camera, photo.relative),
    path: photo.path,
    timestamp: String(Math.floor(photo.mtimeMs)),
    camera: camera.id,
    size: String(photo.size),
    fingerprint: photo.fingerprint,
    folder,
    again: feeding.again ? "1" : undefined,
  });

  /** Gives the photos that found no room. */
  async function offer(ready: Photo[]): Promise<Photo[]> {
    if (feeding.signal?.aborted) return [];
    const offering = enqueue(queue, { entries: ready.map(fieldsOf), maxBacklog });
    feeding.onOffered?.();
    const admissions = await offering;
    return ready.filter((photo, index) => {
      const admission = admissions[index];
      if (admission === "full") return true;
      fed[admission === "queued" ? "queued" : "known"]++;
      if (admission === "queued") log("step", "queued", { image_id: imageId(camera, photo.relative) });
      if (admission === "queued" || admission === "already-queued")
        feeding.onInLine?.(photo, admission === "queued");
      return false;
    });
  }

  // What arrives during the scan is still not added twice: `enqueue` looks for itself.
  const unknownIn = (page: Photo[]) =>
    feeding.again || before?.hasAny === false ? page : notArrived(queue, page);

  async function feedPage(page: Photo[]): Promise<void> {
    const digest = digestOf(page);
    const unknown = knownPages.has(digest) ? [] : await unknownIn(page);
    if (unknown.length === 0) arrived.push(digest);
    let rest = unknown.filter((photo) => readiness.isReady(photo)).sort((a, b) => a.mtimeMs - b.mtimeMs);
    fed.known += page.length - unknown.length;
    fed.unfinished += unknown.length - rest.length;
    while (rest.length > 0) {
      const roomWasMade = feeding.watchRoom?.();
      rest = await uplink.carry(rest, offer);
      if (rest.length === 0) return;
      if (!hasWarned) log("info", "backlog_full", { max_backlog: maxBacklog });
      hasWarned = true;
      if (!(await roomWasMade?.())) break;
    }
    fed.heldBack += rest.length;
  }

  function* untilStopped() {
    for (const page of stablePages(photos)) {
      if (feeding.signal?.aborted) return;
      yield page;
    }
  }
  await pMap(untilStopped(), feedPage, { concurrency: PAGES_IN_FLIGHT });
  readiness.save();
  const digests = arrived.sort().join(" ");
  if (folder && before && digests !== before.digests) {
    await noteArrivedPages(queue, { folder, digests });
  }
  return fed;
}
