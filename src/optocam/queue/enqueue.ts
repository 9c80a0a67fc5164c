import type { Photo } from "../photos/scan.ts";
import { ADD, type EntryFields, GUARD } from "./entries.ts";
import { type Queue, script } from "./script.ts";

const unknownAmong = script<{ files: [path: string, fingerprint: string][] }, string>(
  [GUARD],
  `
  local paths, marks = {}, {}
  for i, file in ipairs(A.files) do paths[i] = file[1] end
  for i, record in ipairs(call('HMGET', K.files, unpack(paths))) do
    marks[i] = record and record:match('^%S+') == A.files[i][2] and '-' or '?'
  end
  return table.concat(marks)`,
);

/** The photos that our own commit has not recorded at this store as they now are. */
export async function notArrived(queue: Queue, photos: Photo[]): Promise<Photo[]> {
  const marks = await unknownAmong(queue, { files: photos.map((photo) => [photo.path, photo.fingerprint]) });
  return photos.filter((_, index) => marks[index] === "?");
}

/**
 * The digests of the pages of a folder's last scan whose photos had all arrived, with spaces between,
 * and whether any photo at all has arrived at this store.
 */
export const arrivedPages = script<{ folder: string }, { digests: string; hasAny: boolean }>(
  [],
  "return {digests = call('HGET', K.pages, A.folder) or '', hasAny = call('EXISTS', K.files) == 1}",
);

export const noteArrivedPages = script<{ folder: string; digests: string }, false>(
  [GUARD],
  "call('HSET', K.pages, A.folder, A.digests)",
);

/** `excluded` is dead or dropped, and `full` found no room under the backlog limit. */
export type EnqueueResult = "queued" | "already-queued" | "arrived" | "excluded" | "full";

/** Safe to repeat: a file that is in line, or that arrived since it was looked up, is not added again. */
export const enqueue = script<{ entries: EntryFields[]; maxBacklog: number }, EnqueueResult[]>(
  [GUARD, ADD],
  `
  local last, room = lastDelivered(), A.maxBacklog - call('XLEN', K.stream)
  local function lookUp(key)
    local paths = {}
    for i, fields in ipairs(A.entries) do paths[i] = fields.path end
    return call('HMGET', key, unpack(paths))
  end
  local arrived, shunned = lookUp(K.files), lookUp(K.excluded)
  local function admit(fields, i)
    local path, fingerprint = fields.path, fields.fingerprint
    if not fields.again and (arrived[i] or ''):match('^%S+') == fingerprint then return 'arrived' end
    if not fields.again and shunned[i] == fingerprint then return 'excluded' end
    local id, queuedAs = (call('HGET', K.queued, path) or ''):match('^(%S+) (.*)')
    -- An entry that another program acknowledged is out of line, though the stream may still hold it.
    local body = (queuedAs == fingerprint or queuedAs == '*') and bodyOf(id)
    if body and (isAfter(id, last) or ownerOf(id)) and (not fields.again or fieldsOf(body).again) then
      return 'already-queued'
    end
    if room <= 0 then return 'full' end
    room = room - 1
    fields.version = tostring(call('HINCRBY', K.versions, fields.image_id, 1))
    add(flatten(fields), fields)
    return 'queued'
  end
  local results = {}
  for i, fields in ipairs(A.entries) do results[i] = admit(fields, i) end
  return results`,
);
