-- Claims the oldest entries, and then fresh photos from further back in the stream.
--
-- Keys: stream meta entries queued fresh versions index
-- Arguments:
--   consumer
--   lane          'fast', 'slow', or nil for both
--   count, bytes  how much the worker has room for
--   maxFresh      how many fresh photos may be claimed beyond that
--   newerThan     those must have been taken after this time
--   isTakingOver  a takeover is under way: entries that were moved to the back wait for what it may find
-- Result: {entries, hasMore, awaitsTakeover, now}
local claimed = require('claimed')
local entries = require('entries')
local epoch = require('epoch')
local queued = require('queued')
local stream = require('stream')

local awaitsTakeover = false

-- Moves the group past entries that were claimed out of order, or XREADGROUP would deliver them again.
-- Gives the range that follows, up to the next such entry.
local function skipClaimed()
  local last = stream.lastDelivered()
  while true do
    local ahead = call('XPENDING', K.stream, args.group, '(' .. last, '+', 1)[1]
    if not ahead then return '(' .. last, '+' end
    local first = call('XRANGE', K.stream, '(' .. last, ahead[1], 'COUNT', 1)[1]
    if first and first[1] ~= ahead[1] then return '(' .. last, '(' .. ahead[1] end
    last = ahead[1]
    call('XGROUP', 'SETID', K.stream, args.group, last)
  end
end

local function claimOutOfOrder(entry)
  call('XCLAIM', K.stream, args.group, args.consumer, 0, entry.id, 'FORCE', 'JUSTID')
  claimed.add(entry)
end

local function mayClaim(state)
  -- `gaveWay` is the stored name for an entry that was moved to the back.
  awaitsTakeover = args.isTakingOver and state.gaveWay == true
  return claimed.hasRoom() and not awaitsTakeover
end

local function claimOldest()
  while claimed.hasRoom() do
    local from, to = skipClaimed()
    local ids = {}
    for _, item in ipairs(call('XRANGE', K.stream, from, to, 'COUNT', args.count - #claimed.list())) do
      local state = entries.stateOf(item[1])
      if not mayClaim(state) then break end
      claimed.add(entries.describe(item[1], item[2], state))
      ids[#ids + 1] = item[1]
    end
    if #ids == 0 then return end
    call('XREADGROUP', 'GROUP', args.group, args.consumer, 'COUNT', #ids, 'STREAMS', K.stream, '>')
    call('ZREM', K.fresh, unpack(ids))
  end
end

local function claimSlowLane(last)
  for _, item in ipairs(call('XRANGE', K.stream, '(' .. last, '+', 'COUNT', 1000)) do
    local state = entries.stateOf(item[1])
    if not mayClaim(state) then return end
    local entry = entries.describe(item[1], item[2], state)
    if not entry.isFresh and not stream.ownerOf(entry.id) then claimOutOfOrder(entry) end
  end
end

-- Newest first. The fast lane takes any fresh photo while it has room.
local function claimFresh(last)
  local left = args.maxFresh
  while true do
    local takesAny = args.lane == 'fast' and claimed.hasRoom()
    if not takesAny and left <= 0 then return end
    local earliest = takesAny and '-inf' or '(' .. args.newerThan
    local id = call('ZREVRANGEBYSCORE', K.fresh, '+inf', earliest, 'LIMIT', 0, 1)[1]
    if not id then return end
    call('ZREM', K.fresh, id)
    local body = stream.isAfter(id, last) and not stream.ownerOf(id) and stream.bodyOf(id)
    local entry = body and entries.describe(id, body, entries.stateOf(id))
    if entry and entry.isFresh then
      claimOutOfOrder(entry)
      left = left - 1
    end
  end
end

if epoch.hasChanged() then return epoch.errorReply() end
queued.trackNewEntries()
if not args.lane then claimOldest() end
call('ZREMRANGEBYSCORE', K.fresh, '-inf', entries.freshAfter())
if args.lane == 'slow' then claimSlowLane(stream.lastDelivered()) else claimFresh(stream.lastDelivered()) end
skipClaimed()
return {entries = claimed.list(), hasMore = not claimed.hasRoom(), awaitsTakeover = awaitsTakeover, now = now}
