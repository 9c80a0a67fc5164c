// What Redis keeps about a store's manifest: the records that it still lacks, and those that only it has.
import type { StoredObject } from "./catalog.ts";
import { keyOf } from "./keys.ts";
import dropFilesLua from "./lua/drop-files.lua";
import dropRecordsLua from "./lua/drop-records.lua";
import getManifestStateLua from "./lua/get-manifest-state.lua";
import importObjectsLua from "./lua/import-objects.lua";
import listFilesLua from "./lua/list-files.lua";
import markWrittenLua from "./lua/mark-written.lua";
import setManifestStateLua from "./lua/set-manifest-state.lua";
import takeUnwrittenLua from "./lua/take-unwritten.lua";
import { type Cursor, type Page, pages } from "./pages.ts";
import { type Queue, script } from "./script.ts";

export interface ManifestFields {
  /** Set once the manifest has been read into this Redis. */
  opened?: string;
  /** While every record is being written again: how far that has got. It starts at "0". */
  rewrite?: string;
  /** The name of the piece that was written last. */
  last?: string;
  /** The number of the last merged piece. */
  merged?: string;
  /** The names of the `forgotten` pieces that have been read, with spaces between. */
  imported?: string;
  /** Set if a forgotten photo may have no entry in the index. */
  forgotten?: string;
  /** How many records only the manifest has. */
  dropped?: string;
  /** How many records Redis may hold before the next look for those that can go. */
  trim_at?: string;
}

export interface ManifestState {
  fields: ManifestFields;
  unwritten: number;
  objects: number;
}

const getState = script<object, ManifestState>(getManifestStateLua);

export const manifestState = (queue: Queue) => getState(queue, {});

const setState = script<{ fields: ManifestFields }, false>(setManifestStateLua);

export const setManifestState = (queue: Queue, fields: ManifestFields) => setState(queue, { fields });

export const takeUnwritten = script<
  { count: number; after: number },
  { sequence: number; objects: (StoredObject & { current?: boolean })[]; hasMore: boolean }
>(takeUnwrittenLua);

export const markWritten = script<{ sequence: number; name: string; keys: string[] }, false>(markWrittenLua);

/** Whether each record has changed since it was last written to the manifest. */
export async function areUnwritten(queue: Queue, keys: string[]): Promise<boolean[]> {
  if (keys.length === 0) return [];
  const marks = await queue.redis.call<(string | null)[]>("HMGET", keyOf(queue, "unwritten"), ...keys);
  return marks.map((mark) => mark !== null);
}

export const importObjects = script<{ objects: StoredObject[] }, false>(importObjectsLua);

const filePage = script<Cursor, Page<{ path: string; key: string }>>(listFilesLua);

export const arrivedFiles = (queue: Queue) => pages((cursor) => filePage(queue, { cursor }));

export const dropFiles = script<{ paths: string[] }, false>(dropFilesLua);

interface DroppedRecord {
  key: string;
  sha256: string;
  stored_at: number;
  imageIds: string[];
}

const drop = script<{ records: DroppedRecord[]; objectsPrefix: string }, false>(dropRecordsLua);

export const dropRecords = (queue: Queue, records: DroppedRecord[]) =>
  drop(queue, { records, objectsPrefix: keyOf({ ...queue, storeId: "" }, "objects") });
