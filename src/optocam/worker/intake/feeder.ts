import pMap from "p-map";
import { type Camera, imageId } from "../../local/camera.ts";
import type { Readiness } from "../../photos/finished.ts";
import { digestOf, stablePages } from "../../photos/pages.ts";
import type { Photo } from "../../photos/scan.ts";
import { arrivedPages, enqueue, notArrived, noteArrivedPages } from "../../queue/enqueue.ts";
import type { EntryFields } from "../../queue/entries.ts";
import type { Queue } from "../../queue/script.ts";
import type { Log } from "../settings.ts";
import { redisWindow, type Window } from "../window.ts";

/** Enough to hide a distant Redis's round trips. */
const PAGES_IN_FLIGHT = 6;

export interface FeedOptions {
  queue: Queue;
  camera: Camera;
  /** Unset for `enqueue`, whose entries any of this camera's workers may take. */
  folder?: string;
  readiness: Readiness;
  maxBacklog: number;
  log: Log;
  /** Shared with the commits of a worker that uses the same connection. */
  redisWindow?: Window;
  /** Photos are on their way to Redis, so a claim sent now will find them. */
  onOffered?(): void;
  /** Told of each photo that is now in the queue, and whether this call put it there. */
  onInQueue?(photo: Photo, isNew: boolean): void;
  /** Call before adding. What it gives waits for room in the backlog, and is false if none will come. */
  watchRoom?(): () => Promise<boolean>;
  signal?: AbortSignal;
  /** The photos are the whole of `folder`. Pages of them that had all arrived need not cross the link again. */
  isWholeFolder?: boolean;
  /** Also queue what has arrived, or was dropped or forgotten. */
  again?: boolean | undefined;
}

export interface FeedResult {
  queued: number;
  /** Stored, queued already, dead or dropped. */
  known: number;
  unfinished: number;
  /** Left in the folder because the backlog is full. */
  heldBack: number;
}

/** Queues each finished photo that has not arrived. */
export async function feed(photos: Iterable<Photo>, options: FeedOptions): Promise<FeedResult> {
  const { queue, camera, folder, readiness, maxBacklog, log } = options;
  const fed: FeedResult = { queued: 0, known: 0, unfinished: 0, heldBack: 0 };
  const before = folder && options.isWholeFolder ? await arrivedPages(queue, { folder }) : undefined;
  const knownPages = new Set(before?.digests.split(" "));
  const arrived: string[] = [];
  const window = options.redisWindow ?? redisWindow();
  const inFlight = new Set<Promise<unknown>>();
  let photosInFlight = 0;
  let hasWarned = false;
  const fieldsOf = (photo: Photo): EntryFields => ({
    image_id: imageId(camera, photo.relative),
    path: photo.path,
    timestamp: String(Math.floor(photo.mtimeMs)),
    camera: camera.id,
    size: String(photo.size),
    fingerprint: photo.fingerprint,
    folder,
    again: options.again ? "1" : undefined,
  });

  /** Gives the photos that found no room. */
  async function offer(ready: Photo[]): Promise<Photo[]> {
    const offering = enqueue(queue, { entries: ready.map(fieldsOf), maxBacklog });
    options.onOffered?.();
    const admissions = await offering;
    return ready.filter((photo, index) => {
      const admission = admissions[index];
      if (admission === "full") return true;
      fed[admission === "queued" ? "queued" : "known"]++;
      if (admission === "queued") log("step", "queued", { image_id: imageId(camera, photo.relative) });
      if (admission === "queued" || admission === "already-queued")
        options.onInQueue?.(photo, admission === "queued");
      return false;
    });
  }

  /** As `offer`, but keeps to the window, since heartbeats and commits wait behind these commands. */
  async function offerPaced(ready: Photo[]): Promise<Photo[]> {
    const withoutRoom: Photo[] = [];
    for (let sent = 0; sent < ready.length; ) {
      while (photosInFlight >= window.size) await Promise.race(inFlight);
      if (options.signal?.aborted) break;
      const part = ready.slice(sent, sent + window.size);
      const confirm = window.begin();
      sent += part.length;
      photosInFlight += part.length;
      const offering = offer(part).finally(() => {
        photosInFlight -= part.length;
        inFlight.delete(offering);
      });
      inFlight.add(offering);
      withoutRoom.push(...(await offering));
      confirm(part.length);
    }
    return withoutRoom;
  }

  // What arrives during the scan is still not added twice: `enqueue` looks for itself.
  const unknownIn = (page: Photo[]) =>
    options.again || before?.hasAny === false ? page : notArrived(queue, page);

  async function feedPage(page: Photo[]): Promise<void> {
    const digest = digestOf(page);
    const unknown = knownPages.has(digest) ? [] : await unknownIn(page);
    if (unknown.length === 0) arrived.push(digest);
    let rest = unknown.filter((photo) => readiness.isReady(photo)).sort((a, b) => a.mtimeMs - b.mtimeMs);
    fed.known += page.length - unknown.length;
    fed.unfinished += unknown.length - rest.length;
    while (rest.length > 0) {
      const roomWasMade = options.watchRoom?.();
      rest = await offerPaced(rest);
      if (rest.length === 0) return;
      if (!hasWarned) log("info", "backlog_full", { max_backlog: maxBacklog });
      hasWarned = true;
      if (!(await roomWasMade?.())) break;
    }
    fed.heldBack += rest.length;
  }

  function* untilStopped() {
    for (const page of stablePages(photos)) {
      if (options.signal?.aborted) return;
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
