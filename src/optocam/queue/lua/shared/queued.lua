-- Adds entries, and keeps the `queued` and `fresh` keys in step with the stream.
local entries = require('entries')
local nextVersion = require('next-version')
local raiseVersion = require('raise-version')

local queued = {}

-- The `noted` field holds the ID of the last entry that was tracked.
local function track(id, fields)
  call('HSET', K.meta, 'noted', id)
  if not (fields.image_id and fields.path and fields.timestamp) then return end
  call('HSET', K.queued, fields.path, id .. ' ' .. (fields.fingerprint or '*'))
  local takenAt = entries.takenAt(id, fields)
  if takenAt > entries.freshAfter() then call('ZADD', K.fresh, takenAt, id) end
end

-- Tracks what other programs have added with XADD, in order, and gives a version to each entry that has none.
function queued.trackNewEntries()
  repeat
    local page = call('XRANGE', K.stream, '(' .. (call('HGET', K.meta, 'noted') or '0-0'), '+', 'COUNT', 500)
    for _, item in ipairs(page) do
      local id, fields = item[1], entries.fieldsOf(item[2])
      local version = entries.parseCount(fields.version)
      if fields.image_id and version then
        raiseVersion(fields.image_id, version)
      elseif fields.image_id then
        call('HSET', K.entries, id, cjson.encode({version = nextVersion(fields.image_id)}))
      end
      track(id, fields)
    end
  until #page < 500
end

-- Gives the new entry's ID. A script must call trackNewEntries first, or those entries would be passed over.
function queued.add(fields, body)
  local id = call('XADD', K.stream, '*', unpack(body or entries.toBody(fields)))
  track(id, fields)
  return id
end

return queued
