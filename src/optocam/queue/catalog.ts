// The record of what has arrived: the index of images, and each store's files and objects.

import type { StoredRecord } from "./commit.ts";
import { type KeyName, keyOf } from "./keys.ts";
import listImagesLua from "./lua/list-images.lua";
import listObjectsLua from "./lua/list-objects.lua";
import recordRepairsLua from "./lua/record-repairs.lua";
import requeueImageLua from "./lua/requeue-image.lua";
import workerDefaultsLua from "./lua/worker-defaults.lua";
import { type Cursor, type Page, pages } from "./pages.ts";
import { type Queue, script } from "./script.ts";

/** Something that was stored under a key. */
export interface StoredObject {
  /** The key. */
  id: string;
  sha256: string;
  size: number;
  stored_at: number;
  /** It was found corrupt, and a good copy was put beside it. */
  replaced?: boolean;
  /** It need not be in the store any more, and is not to be sent again. */
  forgotten?: boolean;
  /** These are missing from the records of early releases. */
  image_id?: string;
  version?: number;
  taken_at?: number;
  damaged?: boolean;
}

/** An image's current version. */
export interface Image {
  id: string;
  version: number;
  key: string;
  sha256: string;
  size: number;
  stored_at: number;
  /** The date of its file. Unset if it was found only in a store that keeps none. */
  taken_at?: number | undefined;
  path?: string;
  fingerprint?: string;
  damaged?: boolean;
  forgotten?: boolean;
}

/** Early releases kept an image's date only as a part of its fingerprint, in microseconds. */
function withDate<T extends Image>(image: T): T {
  const micros = image.taken_at === undefined ? image.fingerprint?.split(":")[1] : undefined;
  if (micros) image.taken_at = Math.floor(Number(micros) / 1000);
  return image;
}

const indexPage = script<Cursor, Page<Image & { cached: boolean }>>(listImagesLua);

export async function* images(queue: Queue) {
  for await (const page of pages((cursor) => indexPage(queue, { cursor }))) yield page.map(withDate);
}

const objectPage = script<Cursor, Page<StoredObject>>(listObjectsLua);

export const objects = (queue: Queue) => pages((cursor) => objectPage(queue, { cursor }));

const readHash = async (queue: Queue, name: KeyName, fields: string[]) =>
  fields.length > 0 ? queue.redis.call<(string | null)[]>("HMGET", keyOf(queue, name), ...fields) : [];

const OBJECT_FIELDS = { sha256: "string", size: "number", stored_at: "number" };
const REQUIRED_FIELDS = {
  objects: Object.entries(OBJECT_FIELDS),
  index: Object.entries({ ...OBJECT_FIELDS, key: "string", version: "number" }),
};

/** A malformed record counts as missing, as in catalog-record.lua. */
function parseRecord(json: string, name: "index" | "objects") {
  try {
    const record = JSON.parse(json);
    return REQUIRED_FIELDS[name].every(([field, type]) => typeof record[field] === type) ? record : undefined;
  } catch {
    return undefined;
  }
}

async function findIn<T>(queue: Queue, name: "index" | "objects", ids: string[]): Promise<Map<string, T>> {
  const found = await readHash(queue, name, ids);
  return new Map(
    ids.flatMap((id, at) => {
      const record = found[at] && parseRecord(found[at], name);
      return record ? [[id, { ...record, id }]] : [];
    }),
  );
}

export async function findImages(queue: Queue, imageIds: string[]) {
  const found = await findIn<Image>(queue, "index", imageIds);
  found.forEach(withDate);
  return found;
}

export const findObjects = (queue: Queue, keys: string[]) => findIn<StoredObject>(queue, "objects", keys);

/** `copies` are a photo's objects at one store. Without any, the index tells: it outlives a change of store. */
export const isForgotten = (sha256: string, copies: StoredObject[], image: Image | undefined) =>
  copies.length > 0
    ? copies.every(({ forgotten }) => forgotten)
    : image?.sha256 === sha256 && image.forgotten === true;

/** For each file, the key that it was stored under, provided that it has not changed since. */
export async function keysOfFiles(queue: Queue, files: { path: string; fingerprint: string }[]) {
  const records = await readHash(
    queue,
    "files",
    files.map(({ path }) => path),
  );
  return files.map(({ fingerprint }, at) =>
    records[at]?.startsWith(`${fingerprint} `) ? records[at].slice(fingerprint.length + 1) : undefined,
  );
}

export async function forgetFiles(queue: Queue, paths: string[]): Promise<void> {
  if (paths.length === 0) return;
  await queue.redis.call("HDEL", keyOf(queue, "files"), ...paths);
  // Their records may now leave Redis, so the next look for such records comes sooner.
  await queue.redis.call("HINCRBY", keyOf(queue, "manifest"), "trim_at", -paths.length);
}

/** The cache time that the camera's worker last ran with, and the name of its store. */
export const workerDefaults = script<object, { cacheMs: number; store?: string }>(workerDefaultsLua);

export interface Repair {
  imageId: string;
  stored: StoredRecord;
  /** The key of the corrupt copy that this one stands in for. */
  replaces?: string | undefined;
}

export const recordRepairs = script<{ repairs: Repair[]; storeId: string; store: string }, false>(
  recordRepairsLua,
);

/** Queues an image's current version again. Gives the entry's ID. */
export const requeueImage = script<{ imageId: string; camera: string; cacheMs: number }, string | false>(
  requeueImageLua,
);
