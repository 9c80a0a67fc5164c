-- Records what became of a batch of entries. A stored photo is always recorded, but an entry that has passed to
-- another consumer is left to it.
--
-- Keys: stream meta entries queued fresh versions index objects unwritten files cache cacheSizes cacheExpiry cacheOrder
--   dead excluded unsent history stats minutes
-- Arguments:
--   consumer
--   items   a list of EntryCommit
--   counts  increments for the counters
--   notify  whether dead letters are to be posted
-- Result: the IDs of the entries that had passed to another consumer
local addCounts = require('add-counts')
local addHistory = require('add-history')
local deadLetterOf = require('dead-letter')
local entries = require('entries')
local epoch = require('epoch')
local queued = require('queued')
local recordStored = require('record-stored')
local removeEntries = require('remove-entries')
local requeue = require('requeue')
local stream = require('stream')

-- Most queues have none, which spares two commands for each photo.
local hasDeadLetters = call('EXISTS', K.dead, K.excluded) > 0

local function clearDeadLetter(imageId, stored)
  if not hasDeadLetters then return end
  call('HDEL', K.excluded, stored.path)
  local deadLetter = deadLetterOf(imageId)
  -- Mending a photo's permissions changes the last part of its fingerprint, so that part is not compared.
  if deadLetter and (deadLetter.fingerprint or ''):match('^.*:') == stored.fingerprint:match('^.*:') then
    call('HDEL', K.dead, imageId)
  end
end

local function addDeadLetter(item, result)
  local fields = entries.fieldsOf(stream.bodyOf(item.id) or {})
  local name = (item.image_id or '') ~= '' and item.image_id or 'entry:' .. item.id
  fields.version = fields.version or (item.version > 0 and tostring(item.version) or nil)
  call('HSET', K.dead, name, cjson.encode({
    image_id = name, entry_id = item.id, reason = result.reason, retry_count = item.retries,
    consumer = args.consumer, died_at = now, fields = fields, path = result.path, fingerprint = result.fingerprint,
  }))
  if result.fingerprint then call('HSET', K.excluded, result.path, result.fingerprint) end
  hasDeadLetters = true
  if args.notify then call('SADD', K.unsent, name) end
end

-- Gives whether this is worth a record in the history: waiting again for the same reason is not.
local function defer(item, result)
  local state = entries.stateOf(item.id)
  local isNew = result.kind == 'failed' or state.reason ~= result.reason or (result.delayMs or 0) > 0
  state.at, state.due, state.by, state.folder = now, now + (result.delayMs or 0), args.consumer, result.folder
  state.retries, state.reason = item.retries, result.reason
  state.failedAlone = result.failedAlone or state.failedAlone
  state.cutOffs = item.cutOffs
  state.gaveWay = result.moveToBack or nil
  call('HSET', K.entries, item.id, cjson.encode(state))
  local body = result.moveToBack and stream.bodyOf(item.id)
  if body then requeue(item.id, body) end
  return isNew
end

-- `minutes` has a field for each minute of the hour, which is reused an hour later.
local function recordSuccess(counts)
  call('HSET', K.meta, 'stored', now)
  call('HDEL', K.meta, 'trouble', 'trouble_at')
  local minute = math.floor(now / 60000)
  local totals = decode(call('HGET', K.minutes, minute % 60))
  if not totals or totals.minute ~= minute then totals = {minute = minute, photos = 0, bytes = 0, latency = 0} end
  totals.photos = totals.photos + counts.latency_count
  totals.bytes = totals.bytes + (counts.bytes or 0)
  totals.latency = totals.latency + counts.latency_sum
  call('HSET', K.minutes, minute % 60, cjson.encode(totals))
end

if epoch.hasChanged() then return epoch.errorReply() end
queued.trackNewEntries()
addCounts(args.counts)
local lost, done = {}, {}
for _, item in ipairs(args.items) do
  local result, isOurs, belongsInHistory = item.result, stream.ownerOf(item.id) == args.consumer, true
  local attempt = {
    event = result.kind, entry_id = item.id, consumer = args.consumer, retry_count = item.retries,
    version = item.version, reason = result.reason, key = result.key, times = item.times,
  }
  if result.kind == 'stored' then
    attempt.superseded = not recordStored(item.image_id, item.version, result) or nil
    attempt.acknowledged = isOurs
    if result.forgotten then attempt.event, attempt.reason = 'cleared', 'it was forgotten' end
    clearDeadLetter(item.image_id, result)
  end
  if not isOurs then
    lost[#lost + 1] = item.id
    belongsInHistory = result.kind == 'stored'
  elseif result.kind == 'waiting' or result.kind == 'failed' then
    belongsInHistory = defer(item, result)
  else
    if result.kind == 'dead' then addDeadLetter(item, result) end
    done[#done + 1] = item
  end
  if belongsInHistory then addHistory(item.image_id, attempt) end
end
removeEntries(done)
if args.counts.latency_count then recordSuccess(args.counts) end
return lost
