local entries = require('entries')
local queued = require('queued')
local removeEntries = require('remove-entries')
local stream = require('stream')

-- Replaces a pending entry with a copy at the end of the stream, where any consumer's XREADGROUP finds it.
return function(id, body)
  local fields, state = entries.fieldsOf(body), entries.stateOf(id)
  -- Lua cannot pass thousands of arguments, so a huge entry keeps only the fields that we know.
  local copy = queued.add(fields, #body <= 1000 and body or nil)
  state.due, state.since = nil, state.since or stream.timeOf(id)
  call('HSET', K.entries, copy, cjson.encode(state))
  removeEntries({{id = id, path = fields.path}})
end
