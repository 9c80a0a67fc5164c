// The record of what has arrived: the index of images, and each store's files and objects.

import { RECORD, type StoredRecord } from "./commit.ts";
import { ADD, GUARD, HASH_PAGE, HISTORY } from "./entries.ts";
import { keyOf } from "./keys.ts";
import { type Cursor, type Page, pages, type Queue, script } from "./script.ts";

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

const indexPage = script<Cursor, Page<Image & { cached: boolean }>>(
  [HASH_PAGE],
  `
  local page = hashPage(K.index)
  for _, image in ipairs(page.items) do
    image.cached = tonumber(call('ZSCORE', K.cacheExpiry, image.id) or 0) > now
  end
  return page`,
);

export async function* images(queue: Queue) {
  for await (const page of pages((cursor) => indexPage(queue, { cursor }))) yield page.map(withDate);
}

const objectPage = script<Cursor, Page<StoredObject>>([HASH_PAGE], "return hashPage(K.objects)");

export const objects = (queue: Queue) => pages((cursor) => objectPage(queue, { cursor }));

const readHash = async (queue: Queue, name: string, fields: string[]) =>
  fields.length > 0 ? queue.redis.call<(string | null)[]>("HMGET", keyOf(queue, name), ...fields) : [];

async function findIn<T>(queue: Queue, name: string, ids: string[]): Promise<Map<string, T>> {
  const found = await readHash(queue, name, ids);
  return new Map(ids.flatMap((id, at) => (found[at] ? [[id, { ...JSON.parse(found[at]), id }]] : [])));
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
  if (paths.length > 0) await queue.redis.call("HDEL", keyOf(queue, "files"), ...paths);
}

/** The cache time that the camera's worker last ran with, and the name of its store. */
export const workerDefaults = script<object, { cacheMs: number; store?: string }>(
  [],
  `
  return {
    cacheMs = tonumber(call('HGET', K.meta, 'cache_ms')) or 0,
    store = call('HGET', K.stores, call('HGET', K.meta, 'store') or '') or nil,
  }`,
);

export interface Repair {
  imageId: string;
  arrival: StoredRecord;
  /** The key of the corrupt copy that this one stands in for. */
  replaces?: string | undefined;
}

/** What is found only in the store has version 0, so that it never displaces a photo from the folder. */
export const recordRepairs = script<{ repairs: Repair[]; storeId: string; store: string }, false>(
  [GUARD, RECORD, HISTORY],
  `
  call('HSET', K.stores, A.storeId, A.store)
  for _, repair in ipairs(A.repairs) do
    local arrival, version = repair.arrival, 0
    local current = decode(call('HGET', K.index, repair.imageId))
    if current and current.sha256 == arrival.sha256 then version = current.version
    elseif arrival.path then version = call('HINCRBY', K.versions, repair.imageId, 1) end
    local corrupt = repair.replaces and decode(call('HGET', K.objects, repair.replaces))
    if corrupt then
      corrupt.replaced = true
      call('HSET', K.objects, repair.replaces, cjson.encode(corrupt))
    end
    record(repair.imageId, version, arrival)
    if arrival.written then remember(repair.imageId, {event = 'repaired', key = arrival.key, version = version}) end
  end`,
);

/** Puts an image's current version in line again. Gives the entry's ID. */
export const requeueImage = script<{ imageId: string; camera: string; cacheMs: number }, string | false>(
  [ADD, HISTORY],
  `
  local image = decode(call('HGET', K.index, A.imageId))
  if not (image and image.path) then return false end
  local fields = {
    image_id = A.imageId, path = image.path, timestamp = tostring(now), camera = A.camera,
    version = tostring(image.version), size = tostring(image.size), fingerprint = image.fingerprint, again = '1',
    cache_ms = A.cacheMs > 0 and tostring(A.cacheMs) or nil,
  }
  remember(A.imageId, {event = 'refresh_asked', version = image.version})
  return add(flatten(fields), fields)`,
);
