-- Reads the stream and its consumer group.
local tables = require('tables')

local stream = {}

function stream.timeOf(id) return tonumber(id:match('^%d+')) end

function stream.isAfter(a, b)
  local timeA, timeB = stream.timeOf(a), stream.timeOf(b)
  if timeA ~= timeB then return timeA > timeB end
  return tonumber(a:match('%d+$')) > tonumber(b:match('%d+$'))
end

-- The start of a range that follows `id`, or of the whole stream.
function stream.startAfter(id) return id and '(' .. id or '-' end

-- The group's details and the number of groups, or nothing if it is missing.
function stream.groupInfo()
  if call('EXISTS', K.stream) == 0 then return nil end
  local groups = call('XINFO', 'GROUPS', K.stream)
  for _, flat in ipairs(groups) do
    local info = tables.fromFlat(flat)
    if info.name == args.group then return info, #groups end
  end
end

function stream.lastDelivered()
  local info = stream.groupInfo()
  return info and info['last-delivered-id'] or '0-0'
end

-- Each has `name`, `pending` and `idle`.
function stream.consumers()
  local consumers = stream.groupInfo() and call('XINFO', 'CONSUMERS', K.stream, args.group) or {}
  for i, flat in ipairs(consumers) do consumers[i] = tables.fromFlat(flat) end
  return consumers
end

function stream.hasPending(consumer) return #call('XPENDING', K.stream, args.group, '-', '+', 1, consumer) > 0 end

-- An entry's flat list of fields, or nil if it was deleted.
function stream.bodyOf(id)
  local found = call('XRANGE', K.stream, id, id)[1]
  return found and found[2]
end

-- The consumer that an entry is pending with, if any.
function stream.ownerOf(id)
  local found = call('XPENDING', K.stream, args.group, id, id, 1)[1]
  return found and found[2]
end

return stream
