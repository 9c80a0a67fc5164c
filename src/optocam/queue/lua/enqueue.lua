-- Queues photos. Safe to repeat: one that is queued, or has arrived since it was looked up, is not added again.
--
-- Keys: stream meta entries queued fresh versions files excluded
-- Arguments:
--   entries     a list of EntryFields, without versions
--   maxBacklog  the length that the stream may grow to
-- Result: an EnqueueResult for each entry
local entries = require('entries')
local epoch = require('epoch')
local nextVersion = require('next-version')
local queued = require('queued')
local stream = require('stream')

if epoch.hasChanged() then return epoch.errorReply() end
queued.trackNewEntries()
local last, room = stream.lastDelivered(), args.maxBacklog - call('XLEN', K.stream)

local function isQueued(fields)
  local id, fingerprint = (call('HGET', K.queued, fields.path) or ''):match('^(%S+) (.*)')
  local body = (fingerprint == fields.fingerprint or fingerprint == '*') and stream.bodyOf(id)
  -- An entry that another program has acknowledged may still be in the stream, but does not count.
  local isUnacknowledged = body and (stream.isAfter(id, last) or stream.ownerOf(id))
  return isUnacknowledged and (not fields.again or entries.fieldsOf(body).again)
end

local function enqueue(fields, fileRecord, excludedFingerprint)
  if not fields.again and (fileRecord or ''):match('^%S+') == fields.fingerprint then return 'arrived' end
  if not fields.again and excludedFingerprint == fields.fingerprint then return 'excluded' end
  if isQueued(fields) then return 'already-queued' end
  if room <= 0 then return 'full' end
  room = room - 1
  fields.version = tostring(nextVersion(fields.image_id))
  queued.add(fields)
  return 'queued'
end

local paths, results = {}, {}
for i, fields in ipairs(args.entries) do paths[i] = fields.path end
local fileRecords, excluded = call('HMGET', K.files, unpack(paths)), call('HMGET', K.excluded, unpack(paths))
for i, fields in ipairs(args.entries) do results[i] = enqueue(fields, fileRecords[i], excluded[i]) end
return results
