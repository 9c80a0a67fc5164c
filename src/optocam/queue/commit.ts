// How entries leave a worker's hands.
import { CACHE } from "./cache.ts";
import { GUARD, HISTORY, REQUEUE, STREAM, VERSIONS } from "./entries.ts";
import { lua, script } from "./script.ts";

/** A photo that is durable in the store. */
export interface StoredRecord {
  key: string;
  sha256: string;
  size: number;
  /** The file that it was read from. */
  path?: string;
  fingerprint?: string;
  /** False if the store already held it. */
  written: boolean;
  damaged?: boolean;
  /** The date of a photo that has no file. Otherwise the fingerprint has it. */
  taken_at?: number | undefined;
  /** It was not sent, and need not be in the store: see `forgetPhoto`. */
  forgotten?: boolean;
}

export type EntryResult =
  | ({ kind: "stored" } & StoredRecord)
  /** There is nothing to send. */
  | { kind: "cleared"; reason: string }
  /**
   * Stays pending, for any worker to take after `delayMs`. With `folder`, only a worker of that folder.
   * With `moveToBack`, it goes to the end of the line instead.
   */
  | { kind: "waiting"; reason: string; delayMs?: number; folder?: string; moveToBack?: boolean }
  | { kind: "failed"; reason: string; delayMs: number; failedAlone: boolean }
  | { kind: "dead"; reason: string; path?: string | undefined; fingerprint?: string | undefined };

export interface EntryCommit {
  id: string;
  image_id: string | undefined;
  path: string | undefined;
  version: number;
  retries: number;
  /** For the history, on Redis's clock. */
  times: { claimed: number; locked?: number; stored?: number };
  result: EntryResult;
}

/** Increments for the `stats` hash. */
export type Counts = Record<string, number>;

/** Defines `record`: notes an arrival, and moves the image's current version by compare-and-set. */
export const RECORD = lua(
  [VERSIONS, CACHE],
  `
  -- Early releases kept an image's date only as a part of its fingerprint.
  local function dateOf(item)
    local micros = (item.fingerprint or ''):match('^%d+:(%-?%d+):')
    return item.taken_at or (micros and math.floor(micros / 1000))
  end
  -- A photo keeps the date that it first came with, since copying a card can change every date on it.
  -- Version 0 has the store's date, which may be that of the upload.
  local function firstDate(known, arrival)
    local date, new = known and dateOf(known), dateOf(arrival)
    if date and new and known.version == 0 then return math.min(date, new) end
    return date or new
  end
  -- An image is about to be replaced in the index. An object from an early release lacks its details.
  local function keepDetails(imageId, image)
    local object = decode(call('HGET', K.objects, image.key))
    if not object or object.image_id or object.sha256 ~= image.sha256 then return end
    object.image_id, object.version, object.taken_at, object.damaged = imageId, image.version, dateOf(image), image.damaged
    call('HSET', K.objects, image.key, cjson.encode(object))
  end
  local function record(imageId, version, arrival)
    local before = decode(call('HGET', K.objects, arrival.key))
    if before and before.sha256 ~= arrival.sha256 then before = nil end
    local current = decode(call('HGET', K.index, imageId))
    local isSame = current and current.sha256 == arrival.sha256
    local storedAt = before and not arrival.written and before.stored_at or now
    local takenAt = firstDate(before and before.taken_at and before or isSame and current, arrival)
    call('HSET', K.objects, arrival.key, cjson.encode({
      sha256 = arrival.sha256, size = arrival.size, stored_at = storedAt, taken_at = takenAt, image_id = imageId,
      version = version, damaged = arrival.damaged or nil, forgotten = arrival.forgotten,
    }))
    local isOlder = current and (version < current.version or (version == current.version and not isSame))
    -- A late commit describes a file that has since been replaced.
    if arrival.path and not (isOlder and current.path == arrival.path and current.fingerprint ~= arrival.fingerprint) then
      call('HSET', K.files, arrival.path, arrival.fingerprint .. ' ' .. arrival.key)
    end
    if isOlder then return false end
    if current and not isSame then
      uncache(imageId)
      keepDetails(imageId, current)
    end
    raiseVersion(imageId, version)
    call('HSET', K.index, imageId, cjson.encode({
      version = version, sha256 = arrival.sha256, size = arrival.size, key = arrival.key, stored_at = storedAt,
      path = arrival.path, fingerprint = arrival.fingerprint, damaged = arrival.damaged or nil,
      taken_at = takenAt, forgotten = arrival.forgotten,
    }))
    return true
  end`,
);

const COUNT = lua(
  [],
  `
  for name, amount in pairs(A.counts) do call('HINCRBYFLOAT', K.stats, name, amount) end`,
);

interface Batch {
  consumer: string;
  items: EntryCommit[];
  counts: Counts;
  notify: boolean;
}

/** Commits a batch. An entry that has passed to another consumer is left to it; gives their IDs. */
export const commitEntries = script<Batch, string[]>(
  [GUARD, RECORD, REQUEUE, HISTORY, COUNT],
  `
  local hasDead = call('EXISTS', K.dead, K.excluded) > 0
  -- A photo whose permissions were mended has a new fingerprint, but is the one that died.
  local function revive(imageId, arrival)
    if not hasDead then return end
    call('HDEL', K.excluded, arrival.path)
    local letter = decode(call('HGET', K.dead, imageId))
    if letter and (letter.fingerprint or ''):match('^.*:') == arrival.fingerprint:match('^.*:') then
      call('HDEL', K.dead, imageId)
    end
  end
  local function bury(item, result)
    local fields = fieldsOf(bodyOf(item.id) or {})
    local name = (item.image_id or '') ~= '' and item.image_id or 'entry:' .. item.id
    fields.version = fields.version or (item.version > 0 and tostring(item.version) or nil)
    call('HSET', K.dead, name, cjson.encode({
      image_id = name, entry_id = item.id, reason = result.reason, retry_count = item.retries, consumer = A.consumer,
      died_at = now, fields = fields, path = result.path, fingerprint = result.fingerprint,
    }))
    if result.fingerprint then call('HSET', K.excluded, result.path, result.fingerprint) end
    hasDead = true
    if A.notify then call('SADD', K.unsent, name) end
  end
  local function setDown(item, result)
    local state = stateOf(item.id)
    local isNews = result.kind == 'failed' or state.reason ~= result.reason
    state.at, state.due, state.by, state.folder = now, now + (result.delayMs or 0), A.consumer, result.folder
    state.retries, state.reason = item.retries, result.reason
    state.failedAlone = result.failedAlone or state.failedAlone
    state.gaveWay = result.moveToBack or nil
    call('HSET', K.entries, item.id, cjson.encode(state))
    local body = result.moveToBack and bodyOf(item.id)
    if body then requeue(item.id, body) end
    return isNews
  end

  local lost, done = {}, {}
  for _, item in ipairs(A.items) do
    local result, isOurs, isNews = item.result, ownerOf(item.id) == A.consumer, true
    local story = {
      event = result.kind, entry_id = item.id, consumer = A.consumer, retry_count = item.retries,
      version = item.version, reason = result.reason, key = result.key, times = item.times,
    }
    if result.kind == 'stored' then
      story.superseded = not record(item.image_id, item.version, result) or nil
      story.acknowledged = isOurs
      if result.forgotten then story.event, story.reason = 'cleared', 'it was forgotten' end
      revive(item.image_id, result)
    end
    if not isOurs then
      lost[#lost + 1] = item.id
      isNews = result.kind == 'stored'
    elseif result.kind == 'waiting' or result.kind == 'failed' then
      isNews = setDown(item, result)
    else
      if result.kind == 'dead' then bury(item, result) end
      done[#done + 1] = item
    end
    if isNews then remember(item.image_id, story) end
  end
  removeAll(done)

  if A.counts.latency_count then
    call('HSET', K.meta, 'stored', now)
    call('HDEL', K.meta, 'trouble', 'trouble_at')
    local minute = math.floor(now / 60000)
    local slot = decode(call('HGET', K.minutes, minute % 60))
    if not slot or slot.minute ~= minute then slot = {minute = minute, photos = 0, bytes = 0, latency = 0} end
    slot.photos = slot.photos + A.counts.latency_count
    slot.bytes = slot.bytes + (A.counts.bytes or 0)
    slot.latency = slot.latency + A.counts.latency_sum
    call('HSET', K.minutes, minute % 60, cjson.encode(slot))
  end
  return lost`,
);

/** Announces a worker. Gives how much longer the store has asked to be left alone. */
export const registerWorker = script<
  { consumer: string; storeId: string; store: string; cacheMs: number },
  { pauseMs: number }
>(
  [GUARD],
  `
  local workers = call('HGETALL', K.workers)
  for i = 1, #workers, 2 do
    if now - workers[i + 1] > 3600000 then call('HDEL', K.workers, workers[i]) end
  end
  call('HSET', K.workers, A.consumer, now)
  call('HSET', K.stores, A.storeId, A.store)
  call('HSET', K.meta, 'store', A.storeId, 'seen', now, 'cache_ms', A.cacheMs)
  return {pauseMs = math.max(call('PTTL', K.pause), 0)}`,
);

interface WorkerExit {
  consumer: string;
  counts: Counts;
  /** Why the store cannot be used. */
  storeError?: string | undefined;
  pauseMs?: number | undefined;
  /** The worker saw the store work, or had nothing left for it. */
  storeWorks: boolean;
}

/** Deleting a consumer discards its pending entries, so only one that has none is deleted. */
export const unregisterWorker = script<WorkerExit, { backlog: number; dead: number }>(
  [GUARD, STREAM, COUNT],
  `
  call('HDEL', K.workers, A.consumer)
  if #call('XPENDING', K.stream, A.group, '-', '+', 1, A.consumer) == 0 then
    call('XGROUP', 'DELCONSUMER', K.stream, A.group, A.consumer)
  end
  call('HSET', K.meta, 'seen', now)
  if A.storeError then call('HSET', K.meta, 'trouble', A.storeError, 'trouble_at', now)
  elseif A.storeWorks then call('HDEL', K.meta, 'trouble', 'trouble_at') end
  if A.pauseMs then call('SET', K.pause, 1, 'PX', A.pauseMs) end
  return {backlog = call('XLEN', K.stream), dead = call('HLEN', K.dead)}`,
);
