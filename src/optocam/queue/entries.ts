// Stream entries, and the Lua that every script shares for reading and changing them.
import { lua } from "./script.ts";

/** An entry's own fields. Any program may have written them, so none is trusted. */
export interface EntryFields {
  image_id?: string;
  path?: string;
  timestamp?: string;
  camera?: string;
  version?: string;
  size?: string;
  fingerprint?: string;
  /** The folder whose scan found it. */
  folder?: string;
  /** Asks the worker to put the photo in the cache for this many milliseconds. */
  cache_ms?: string;
  /** Asks the worker to compare the store's copy whatever the index says, and to send even a forgotten photo. */
  again?: string;
}

export interface StreamEntry {
  id: string;
  fields: EntryFields;
  version: number;
  retries: number;
  /** Why it last failed or had to wait. */
  reason?: string;
  /** It has failed while the store took other photos. */
  failedAlone?: boolean;
  /** When the photo was taken, in Redis's milliseconds. */
  takenAt: number;
  isFresh: boolean;
  /** Some version of its image has been stored before. */
  isIndexed?: boolean;
}

export const LONGEST_FIELD = 4096;
/** Photos younger than this go in the fast lane. */
const FRESH_MS = 10 * 60_000;
const HISTORY_RECORDS = 5000;

/** Stops a worker whose stream Redis has lost since it joined: the name may be another camera's by now. */
export const GUARD = lua(
  [],
  `
  if call('HGET', K.meta, 'epoch') ~= A.epoch then return redis.error_reply('NOGROUP the queue was reset') end`,
);

export const STREAM = lua(
  [],
  `
  local function tableOf(flat)
    local result = {}
    for i = 1, #flat, 2 do result[flat[i]] = flat[i + 1] end
    return result
  end
  local function timeOf(id) return tonumber(id:match('^%d+')) end
  local function isAfter(a, b)
    if timeOf(a) ~= timeOf(b) then return timeOf(a) > timeOf(b) end
    return tonumber(a:match('%d+$')) > tonumber(b:match('%d+$'))
  end
  -- The group's details and the number of groups, or nothing if it is missing.
  local function groupInfo()
    if call('EXISTS', K.stream) == 0 then return nil end
    local groups = call('XINFO', 'GROUPS', K.stream)
    for _, flat in ipairs(groups) do
      local info = tableOf(flat)
      if info.name == A.group then return info, #groups end
    end
  end
  local function lastDelivered()
    local info = groupInfo()
    return info and info['last-delivered-id'] or '0-0'
  end
  local function bodyOf(id)
    local found = call('XRANGE', K.stream, id, id)[1]
    return found and found[2]
  end
  local function ownerOf(id)
    local found = call('XPENDING', K.stream, A.group, id, id, 1)[1]
    return found and found[2]
  end`,
);

export const ENTRY = lua(
  [STREAM],
  `
  local FIELDS = {'image_id', 'path', 'timestamp', 'camera', 'version', 'size', 'fingerprint', 'folder', 'cache_ms', 'again'}
  local isField = {}
  for _, name in ipairs(FIELDS) do isField[name] = true end
  local freshAfter = now - ${FRESH_MS}
  local function countOf(text) return text and #text <= 12 and text:match('^%d+$') and tonumber(text) end
  -- Fields are cut just past their limit, so that an overlong one still shows as such.
  local function fieldsOf(flat)
    local fields = {}
    for i = 1, #flat, 2 do
      local name, value = flat[i], flat[i + 1]
      if isField[name] then fields[name] = #value > ${LONGEST_FIELD} and value:sub(1, ${LONGEST_FIELD + 1}) or value end
    end
    return fields
  end
  local function takenAt(id, fields)
    local time = tonumber(fields.timestamp or '')
    if not (time and time >= 0) then return timeOf(id) end
    return math.min(time < 1e11 and time * 1000 or time, now)
  end
  local function stateOf(id) return decode(call('HGET', K.entries, id)) or {} end
  -- A worker sets an entry down by giving it a due time. Another program may have picked it up since.
  local function isSetDown(owner, state) return state.due ~= nil and state.by == owner end
  -- A clock that has been set back since would otherwise add its whole jump to the wait.
  local function dueIn(state) return now < state.at and 0 or math.max(state.due - now, 0) end
  local function describe(id, flat, state)
    local fields = fieldsOf(flat)
    local taken, retries = takenAt(id, fields), state.retries or 0
    return {
      id = id, fields = fields, version = countOf(fields.version) or state.version or 0,
      retries = retries, reason = state.reason, failedAlone = state.failedAlone,
      takenAt = taken, isFresh = taken > freshAfter and retries == 0,
    }
  end`,
);

/** Defines `hashPage`: one page of a hash of JSON values, each with its field as `id`. */
export const HASH_PAGE = lua(
  [],
  `
  local function hashPage(key)
    local page, items = call('HSCAN', key, A.cursor or '0', 'COUNT', 500), {}
    for i = 1, #page[2], 2 do
      local item = decode(page[2][i + 1])
      item.id = page[2][i]
      items[#items + 1] = item
    end
    return {items = items, next = page[1] ~= '0' and page[1] or nil}
  end`,
);

export const HISTORY = lua(
  [],
  `
  local function remember(imageId, record)
    record.at = now
    call('XADD', K.history, 'MAXLEN', '~', ${HISTORY_RECORDS}, '*', imageId or '', cjson.encode(record))
  end`,
);

export const VERSIONS = lua(
  [],
  `
  local function raiseVersion(imageId, version)
    if version > tonumber(call('HGET', K.versions, imageId) or 0) then call('HSET', K.versions, imageId, version) end
  end`,
);

/** Defines `add`. Entries that other programs added are taken note of first, in their order. */
export const ADD = lua(
  [ENTRY, VERSIONS],
  `
  local function note(id, fields)
    call('HSET', K.meta, 'noted', id)
    if not (fields.image_id and fields.path and fields.timestamp) then return end
    call('HSET', K.queued, fields.path, id .. ' ' .. (fields.fingerprint or '*'))
    local taken = takenAt(id, fields)
    if taken > freshAfter then call('ZADD', K.fresh, taken, id) end
  end
  repeat
    local unseen = call('XRANGE', K.stream, '(' .. (call('HGET', K.meta, 'noted') or '0-0'), '+', 'COUNT', 500)
    for _, item in ipairs(unseen) do
      local fields = fieldsOf(item[2])
      if fields.image_id and countOf(fields.version) then
        raiseVersion(fields.image_id, countOf(fields.version))
      elseif fields.image_id then
        call('HSET', K.entries, item[1], cjson.encode({version = call('HINCRBY', K.versions, fields.image_id, 1)}))
      end
      note(item[1], fields)
    end
  until #unseen < 500
  local function flatten(fields)
    local flat = {}
    for _, name in ipairs(FIELDS) do
      if fields[name] then flat[#flat + 1] = name; flat[#flat + 1] = fields[name] end
    end
    return flat
  end
  local function add(flat, fields)
    local id = call('XADD', K.stream, '*', unpack(flat))
    note(id, fields)
    return id
  end`,
);

/**
 * Defines `removeAll`, which acknowledges and deletes up to a few thousand entries of `id` and `path`, and
 * `remove` for one. Scripts do not roll back, so call them last.
 */
export const REMOVE = lua(
  [],
  `
  local function removeAll(items)
    if #items == 0 then return end
    local ids, paths, unqueued = {}, {}, {}
    for i, item in ipairs(items) do ids[i], paths[i] = item.id, item.path or '' end
    for i, queued in ipairs(call('HMGET', K.queued, unpack(paths))) do
      if queued and queued:match('^%S+') == ids[i] then unqueued[#unqueued + 1] = paths[i] end
    end
    if #unqueued > 0 then call('HDEL', K.queued, unpack(unqueued)) end
    call('HDEL', K.entries, unpack(ids))
    call('XACK', K.stream, A.group, unpack(ids))
    call('XDEL', K.stream, unpack(ids))
  end
  local function remove(id, path) removeAll({{id = id, path = path}}) end`,
);

/** Defines `requeue`: a copy goes to the end of the line, where any consumer's XREADGROUP finds it. */
export const REQUEUE = lua(
  [ADD, REMOVE],
  `
  local function requeue(id, body)
    local fields, state = fieldsOf(body), stateOf(id)
    -- Lua cannot pass on thousands of fields.
    local copy = add(#body <= 1000 and body or flatten(fields), fields)
    state.due, state.since = nil, state.since or timeOf(id)
    call('HSET', K.entries, copy, cjson.encode(state))
    remove(id, fields.path)
  end`,
);
