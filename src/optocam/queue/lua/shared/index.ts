import addCounts from "./add-counts.lua";
import addHistory from "./add-history.lua";
import budget from "./budget.lua";
import cache from "./cache.lua";
import cacheKey from "./cache-key.lua";
import catalogRecord from "./catalog-record.lua";
import claimed from "./claimed.lua";
import deadLetter from "./dead-letter.lua";
import ensureGroup from "./ensure-group.lua";
import entries from "./entries.lua";
import epoch from "./epoch.lua";
import findPending from "./find-pending.lua";
import hashPage from "./hash-page.lua";
import isCurrent from "./is-current.lua";
import isOwnStream from "./is-own-stream.lua";
import markForgotten from "./mark-forgotten.lua";
import nextVersion from "./next-version.lua";
import parseRecord from "./parse-record.lua";
import previewName from "./preview-name.lua";
import queued from "./queued.lua";
import raiseVersion from "./raise-version.lua";
import readImage from "./read-image.lua";
import readObject from "./read-object.lua";
import recordStored from "./record-stored.lua";
import removeEntries from "./remove-entries.lua";
import requeue from "./requeue.lua";
import stream from "./stream.lua";
import tables from "./tables.lua";

/** What a script may `require`, by name. */
export const MODULES: Record<string, string> = {
  "add-counts": addCounts,
  "add-history": addHistory,
  budget,
  cache,
  "cache-key": cacheKey,
  "catalog-record": catalogRecord,
  claimed,
  "dead-letter": deadLetter,
  "ensure-group": ensureGroup,
  entries,
  epoch,
  "find-pending": findPending,
  "hash-page": hashPage,
  "is-current": isCurrent,
  "is-own-stream": isOwnStream,
  "mark-forgotten": markForgotten,
  "next-version": nextVersion,
  "parse-record": parseRecord,
  "preview-name": previewName,
  queued,
  "raise-version": raiseVersion,
  "read-image": readImage,
  "read-object": readObject,
  "record-stored": recordStored,
  "remove-entries": removeEntries,
  requeue,
  stream,
  tables,
};
