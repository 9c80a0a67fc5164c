-- Claims the abandoned and the due entries on one page of the pending list. Also deletes the entries that other
-- programs acknowledged and left in the stream.
--
-- Keys: stream meta entries queued fresh versions index history workers
-- Arguments:
--   consumer
--   lane          'fast', 'slow', or nil for both
--   count, bytes  how much the worker has room for
--   cursor        `next` of the page before
--   minIdleMs     how long another consumer's entry must have been idle
--   gone          consumers whose process has ended, whose entries are taken at once
--   folder        this worker's photo folder
--   includeOwn    whether to take the entries that this consumer itself deferred
-- Result: {entries, now, next, examined, deleted}. `deleted` are pending IDs that were no longer in the stream.
local addHistory = require('add-history')
local claimed = require('claimed')
local entries = require('entries')
local epoch = require('epoch')
local queued = require('queued')
local removeEntries = require('remove-entries')
local stream = require('stream')
local tables = require('tables')

local PAGE_SIZE = 250
local isGone, deleted = tables.setOf(args.gone), {}

local function isAvailable(owner, idleMs, state)
  if not entries.isDeferred(owner, state) then
    return owner ~= args.consumer and (idleMs >= args.minIdleMs or isGone[owner])
  end
  if owner == args.consumer and not args.includeOwn then return false end
  return (state.folder or args.folder) == args.folder and entries.dueIn(state) == 0
end

local function takeIfAvailable(id, owner, idleMs, deliveries)
  local state = entries.stateOf(id)
  if not isAvailable(owner, idleMs, state) then return end
  local body = stream.bodyOf(id)
  if not body then
    deleted[#deleted + 1] = id
    return removeEntries({{id = id}})
  end
  local entry = entries.describe(id, body, state)
  if args.lane and entry.isFresh ~= (args.lane == 'fast') then return end
  call('XCLAIM', K.stream, args.group, args.consumer, 0, id, 'RETRYCOUNT', deliveries + 1, 'JUSTID')
  if not entries.isDeferred(owner, state) then
    addHistory(entry.fields.image_id, {
      event = 'taken_over', consumer = args.consumer, from = owner, entry_id = id, retry_count = entry.retries,
      heldAt = now - idleMs,
    })
  end
  state.due = nil
  call('HSET', K.entries, id, cjson.encode(state))
  claimed.add(entry)
end

-- An entry that was delivered and is not pending has been acknowledged. `upTo` is nil on the last page.
local function removeAcknowledged(from, upTo, isPending)
  local info, groupCount = stream.groupInfo()
  -- Another group may still need the entries.
  if groupCount > 1 then return end
  local to = info['last-delivered-id']
  if upTo and stream.isAfter(to, upTo) then to = upTo end
  repeat
    local delivered = call('XRANGE', K.stream, from, to, 'COUNT', 500)
    for _, item in ipairs(delivered) do
      if not isPending[item[1]] then removeEntries({{id = item[1], path = entries.fieldsOf(item[2]).path}}) end
      from = '(' .. item[1]
    end
  until #delivered < 500
end

local function removeGoneConsumers()
  for name in pairs(isGone) do
    call('HDEL', K.workers, name)
    if not stream.hasPending(name) then call('XGROUP', 'DELCONSUMER', K.stream, args.group, name) end
  end
end

if epoch.hasChanged() then return epoch.errorReply() end
queued.trackNewEntries()
local from = stream.startAfter(args.cursor)
local page = call('XPENDING', K.stream, args.group, from, '+', PAGE_SIZE)
local isPending, reached = {}, nil
for _, pending in ipairs(page) do
  if reached and not claimed.hasRoom() then break end
  reached = pending[1]
  isPending[reached] = true
  takeIfAvailable(unpack(pending))
end
local isLastPage = #page < PAGE_SIZE and (#page == 0 or reached == page[#page][1])
local cursor = not isLastPage and reached or nil
removeAcknowledged(from, cursor, isPending)
if isLastPage then
  removeGoneConsumers()
  if call('XLEN', K.stream) == 0 then call('DEL', K.entries, K.queued, K.fresh) end
end
return {entries = claimed.list(), now = now, next = cursor, examined = #page, deleted = deleted}
