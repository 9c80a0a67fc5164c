-- Claims the smallest files near the head of the stream, out of order.
--
-- Keys: stream meta entries queued fresh versions index
-- Arguments:
--   consumer
--   lane          'fast', 'slow', or nil for both
--   count, bytes  how much the worker has room for
--   smallerThan   in bytes, as rankOf counts them
--   folder        this worker's photo folder
-- Result: {entries, now}
local claimed = require('claimed')
local entries = require('entries')
local epoch = require('epoch')
local queued = require('queued')
local stream = require('stream')

local LOOK_AHEAD = 500

-- As in worker/transfer/send-order.ts: a file that keeps being cut off counts as four times its size.
local function rankOf(size, state) return state.cutOffs and state.cutOffs.withoutGain >= 2 and size * 4 or size end

-- Either nobody has claimed it yet, or an earlier worker left it for the next.
local function isAvailable(id, state, lastDelivered)
  local owner = stream.ownerOf(id)
  if not owner then return stream.isAfter(id, lastDelivered) end
  return owner ~= args.consumer and entries.isDeferred(owner, state) and entries.dueIn(state) == 0
    and (state.folder or args.folder) == args.folder
end

if epoch.hasChanged() then return epoch.errorReply() end
queued.trackNewEntries()
local small = {}
for place, item in ipairs(call('XRANGE', K.stream, '-', '+', 'COUNT', LOOK_AHEAD)) do
  local size = entries.parseCount(entries.fieldsOf(item[2]).size)
  local state = size and size < args.smallerThan and entries.stateOf(item[1])
  if state and rankOf(size, state) < args.smallerThan then
    small[#small + 1] = {id = item[1], body = item[2], state = state, rank = rankOf(size, state), place = place}
  end
end
table.sort(small, function(a, b) return a.rank < b.rank or (a.rank == b.rank and a.place < b.place) end)

local lastDelivered = stream.lastDelivered()
for _, item in ipairs(small) do
  if not claimed.hasRoom() then break end
  local state = item.state
  local entry = entries.describe(item.id, item.body, state)
  local isInLane = not args.lane or entry.isFresh == (args.lane == 'fast')
  if isInLane and isAvailable(item.id, state, lastDelivered) then
    call('XCLAIM', K.stream, args.group, args.consumer, 0, item.id, 'FORCE', 'JUSTID')
    if state.due then
      state.due = nil
      call('HSET', K.entries, item.id, cjson.encode(state))
    end
    claimed.add(entry)
  end
end
return {entries = claimed.list(), now = now}
