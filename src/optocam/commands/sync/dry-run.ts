// `sync --dry-run`: says what a sync would do. It writes nothing to Redis or to the store.

import type { Output } from "../../../cli/output.ts";
import { Failure } from "../../../core/failure.ts";
import { plural, printable } from "../../../core/text.ts";
import { newWriter, thisCamera } from "../../local/camera.ts";
import { loadFilter } from "../../photos/filter.ts";
import { Readiness } from "../../photos/finished.ts";
import { reasonUnreadable } from "../../photos/reading.ts";
import { inPages, type Photo, resolveFolder, scan, UNREADABLE_HINT } from "../../photos/scan.ts";
import { keysOfFiles } from "../../queue/catalog.ts";
import { findQueue } from "../../queue/fleet.ts";
import { keyOf } from "../../queue/keys.ts";
import { hasPrivateRedis } from "../../queue/redis/private-server.ts";
import type { Queue } from "../../queue/script.ts";
import { openStore } from "../../stores/open.ts";
import { StoreFault } from "../../stores/store.ts";
import { size } from "../shared/format.ts";
import { folderOf, openQueue, storeOf } from "../shared/options.ts";
import type { WorkerFlags } from "../shared/worker-options.ts";

interface Left {
  path: string;
  reason: string;
}

/** This camera's records of the store. Undefined where there are none, so that every photo would go. */
async function openRecords(folder: string, options: WorkerFlags, io: Output): Promise<Queue | undefined> {
  const to = storeOf(options);
  if (options.newStore || (options.redis === undefined && !hasPrivateRedis())) return undefined;
  const camera = await thisCamera(options.camera);
  const queue = await findQueue(await openQueue(options, io), camera);
  try {
    const store = await openStore(to, {
      camera: camera.name,
      writer: newWriter(camera),
      access: "read",
      folder,
    });
    store.close();
    return { ...queue, storeId: store.id };
  } catch (error) {
    if (!(error instanceof StoreFault)) throw error;
    io.note(`Every photo is listed, since the store is new or away: ${error.message}`);
    return undefined;
  }
}

/** The photos that have not arrived, and are neither dead letters nor dropped. */
async function stillToSend(queue: Queue, photos: Photo[]): Promise<Photo[]> {
  const paths = photos.map(({ path }) => path);
  const [givenUp, keys] = await Promise.all([
    queue.redis.call<(string | null)[]>("HMGET", keyOf(queue, "excluded"), ...paths),
    keysOfFiles(queue, photos),
  ]);
  return photos.filter((photo, at) => keys[at] === undefined && givenUp[at] !== photo.fingerprint);
}

/** What the same sync would fetch first. */
export interface FetchPlan {
  fields: object;
  lines: string[];
}

export async function dryRun(
  given: string | undefined,
  options: WorkerFlags,
  io: Output,
  fetch?: FetchPlan,
): Promise<void> {
  const folder = resolveFolder(folderOf(given));
  const queue = await openRecords(folder, options, io);
  const readiness = new Readiness(folder, options.settle);
  const skipped: Left[] = [];
  const unreadable: Left[] = [];
  const paths: string[] = [];
  const waiting: string[] = [];
  let bytes = 0;
  const photos = scan(folder, {
    filter: await loadFilter(options),
    onSkipped: (path, reason) => skipped.push({ path, reason }),
    onProblem: (path, reason) => unreadable.push({ path, reason }),
  });
  for (const page of inPages(photos, 500)) {
    for (const photo of queue ? await stillToSend(queue, page) : page) {
      const reason = reasonUnreadable(photo);
      if (reason) unreadable.push({ path: photo.path, reason });
      else if (!readiness.isReady(photo)) waiting.push(photo.path);
      else {
        paths.push(photo.path);
        bytes += photo.size;
      }
    }
  }
  const fields = {
    ...{ dry_run: true, queued: 0, uploaded: 0, would_send: paths.length, bytes },
    ...{ waiting: waiting.length, skipped: skipped.length, failed: unreadable.length },
    ...{ paths, waiting_paths: waiting, skipped_files: skipped, unreadable_files: unreadable },
    ...fetch?.fields,
  };
  const render = () =>
    [
      ...(fetch?.lines ?? []),
      ...paths.map((path) => `send  ${path}`),
      ...waiting.map((path) => `wait  ${path}: it may still be being written`),
      ...skipped.map(({ path, reason }) => `skip  ${path}: ${reason}`),
      ...unreadable.map(({ path, reason }) => `fail  ${path}: ${reason}`),
      `Would send ${plural(paths.length, "file")} (${size(bytes)}) and skip ${skipped.length}. Nothing was changed.`,
    ]
      .map(printable)
      .join("\n");
  if (unreadable.length === 0) return io.result(fields, render);
  const message = `${plural(unreadable.length, "file")} cannot be read.`;
  return io.fail(new Failure("failed", message, { fields, hint: UNREADABLE_HINT }), { render });
}
