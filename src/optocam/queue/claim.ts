// How entries come into a worker's hands, and stay there.
import { ADD, ENTRY, GUARD, HISTORY, REMOVE, STREAM, type StreamEntry } from "./entries.ts";
import { lua, script } from "./script.ts";

export type Lane = "fast" | "slow";

export const LONGEST_BACKOFF_MS = 3600_000;

export interface ClaimRequest {
  consumer: string;
  /** Unset: both. */
  lane: Lane | undefined;
  count: number;
  bytes: number;
}

interface Claimed {
  entries: StreamEntry[];
  /** The appetite ran out before the work did. */
  hasMore: boolean;
  now: number;
}

const TAKE = lua(
  [ENTRY],
  `
  local entries, bytes = {}, 0
  local function hasRoom() return #entries < A.count and bytes < A.bytes end
  local function take(entry)
    entry.isIndexed = call('HEXISTS', K.index, entry.fields.image_id or '') == 1 or nil
    entries[#entries + 1] = entry
    bytes = bytes + (countOf(entry.fields.size) or 0)
  end`,
);

interface Claim extends ClaimRequest {
  maxFresh: number;
  newerThan: number;
  /** A takeover is under way, which may find what an entry has given way to. */
  isTakingOver: boolean;
}

/** Reads the oldest entries, then lets up to `maxFresh` fresh ones newer than `newerThan` leave the line. */
export const claim = script<Claim, Claimed & { awaitsTakeover: boolean }>(
  [GUARD, ADD, TAKE],
  `
  -- Moves the group past entries that left the line early, or XREADGROUP would hand them out again.
  -- Gives the range that can be read in one go.
  local function nextRun()
    local last = lastDelivered()
    while true do
      local ahead = call('XPENDING', K.stream, A.group, '(' .. last, '+', 1)[1]
      if not ahead then return '(' .. last, '+' end
      local first = call('XRANGE', K.stream, '(' .. last, ahead[1], 'COUNT', 1)[1]
      if first and first[1] ~= ahead[1] then return '(' .. last, '(' .. ahead[1] end
      last = ahead[1]
      call('XGROUP', 'SETID', K.stream, A.group, last)
    end
  end
  local function jump(entry)
    call('XCLAIM', K.stream, A.group, A.consumer, 0, entry.id, 'FORCE', 'JUSTID')
    take(entry)
  end

  local awaitsTakeover = false
  local function mayTake(id)
    awaitsTakeover = A.isTakingOver and stateOf(id).gaveWay == true
    return hasRoom() and not awaitsTakeover
  end

  while not A.lane and hasRoom() do
    local from, to = nextRun()
    local ids = {}
    for _, item in ipairs(call('XRANGE', K.stream, from, to, 'COUNT', A.count - #entries)) do
      if not mayTake(item[1]) then break end
      take(describe(item[1], item[2], stateOf(item[1])))
      ids[#ids + 1] = item[1]
    end
    if #ids == 0 then break end
    call('XREADGROUP', 'GROUP', A.group, A.consumer, 'COUNT', #ids, 'STREAMS', K.stream, '>')
    call('ZREM', K.fresh, unpack(ids))
  end

  local last = lastDelivered()
  if A.lane == 'slow' then
    for _, item in ipairs(call('XRANGE', K.stream, '(' .. last, '+', 'COUNT', 1000)) do
      if not mayTake(item[1]) then break end
      local entry = describe(item[1], item[2], stateOf(item[1]))
      if not entry.isFresh and not ownerOf(entry.id) then jump(entry) end
    end
  end

  call('ZREMRANGEBYSCORE', K.fresh, '-inf', freshAfter)
  local maxFresh = A.lane == 'slow' and 0 or A.maxFresh
  while true do
    local takesAny = A.lane == 'fast' and hasRoom()
    if not takesAny and maxFresh <= 0 then break end
    local id = call('ZREVRANGEBYSCORE', K.fresh, '+inf', takesAny and '-inf' or '(' .. A.newerThan, 'LIMIT', 0, 1)[1]
    if not id then break end
    call('ZREM', K.fresh, id)
    local body = isAfter(id, last) and not ownerOf(id) and bodyOf(id)
    local entry = body and describe(id, body, stateOf(id))
    if entry and entry.isFresh then jump(entry); maxFresh = maxFresh - 1 end
  end
  nextRun()
  return {entries = entries, hasMore = not hasRoom(), awaitsTakeover = awaitsTakeover, now = now}`,
);

interface Takeover extends ClaimRequest {
  cursor: string | undefined;
  minIdleMs: number;
  /** Consumers whose process is known to have ended. */
  gone: string[];
  folder: string;
  /** Whether to pick up again what this consumer itself set down. */
  includeOwn: boolean;
}

/** One page of the pending list. Also deletes what other programs acknowledged and left in the stream. */
export const takeOver = script<Takeover, Claimed & { next?: string; examined: number; deleted: string[] }>(
  [GUARD, ADD, TAKE, REMOVE, HISTORY],
  `
  local from = A.cursor and '(' .. A.cursor or '-'
  local page = call('XPENDING', K.stream, A.group, from, '+', 250)
  local isPending, deleted, reached = {}, {}, nil
  local isGone = {}
  for _, name in ipairs(A.gone) do isGone[name] = true end
  local function isFree(owner, idle, state)
    if not isSetDown(owner, state) then return owner ~= A.consumer and (idle >= A.minIdleMs or isGone[owner]) end
    if (owner == A.consumer and not A.includeOwn) or (state.folder or A.folder) ~= A.folder then return false end
    return dueIn(state) == 0
  end
  for _, pending in ipairs(page) do
    if reached and not hasRoom() then break end
    local id, owner, state = pending[1], pending[2], stateOf(pending[1])
    reached, isPending[id] = id, true
    local body = isFree(owner, pending[3], state) and (bodyOf(id) or 'gone')
    local entry = body and body ~= 'gone' and describe(id, body, state)
    if body == 'gone' then
      deleted[#deleted + 1] = id
      remove(id)
    elseif entry and (not A.lane or entry.isFresh == (A.lane == 'fast')) then
      call('XCLAIM', K.stream, A.group, A.consumer, 0, id, 'RETRYCOUNT', pending[4] + 1, 'JUSTID')
      if not isSetDown(owner, state) then
        remember(entry.fields.image_id, {
          event = 'taken_over', consumer = A.consumer, from = owner, entry_id = id, retry_count = entry.retries,
          heldAt = now - pending[3],
        })
      end
      state.due = nil
      call('HSET', K.entries, id, cjson.encode(state))
      take(entry)
    end
  end
  local isLast = #page < 250 and (#page == 0 or reached == page[#page][1])

  local info, groups = groupInfo()
  local to = info['last-delivered-id']
  if not isLast and isAfter(to, reached) then to = reached end
  while groups == 1 do
    local delivered = call('XRANGE', K.stream, from, to, 'COUNT', 500)
    for _, item in ipairs(delivered) do
      if not isPending[item[1]] then remove(item[1], fieldsOf(item[2]).path) end
      from = '(' .. item[1]
    end
    if #delivered < 500 then break end
  end

  if isLast then
    for name in pairs(isGone) do
      call('HDEL', K.workers, name)
      if #call('XPENDING', K.stream, A.group, '-', '+', 1, name) == 0 then
        call('XGROUP', 'DELCONSUMER', K.stream, A.group, name)
      end
    end
    if call('XLEN', K.stream) == 0 then call('DEL', K.entries, K.queued, K.fresh) end
  end
  return {entries = entries, now = now, next = not isLast and reached or nil, examined = #page, deleted = deleted}`,
);

/** Shows that the worker lives and resets its entries' idle time. Gives those that are no longer its own. */
export const heartbeat = script<{ consumer: string; ids: string[] }, string[]>(
  [GUARD, STREAM],
  `
  local lost = {}
  for _, id in ipairs(A.ids) do
    if ownerOf(id) == A.consumer then call('XCLAIM', K.stream, A.group, A.consumer, 0, id, 'JUSTID')
    else lost[#lost + 1] = id end
  end
  call('HSET', K.workers, A.consumer, now)
  call('HSET', K.meta, 'seen', now)
  return lost`,
);
