-- Collects the entries that a script claims, up to the arguments `count` and `bytes`.
local entries = require('entries')

local claimed = {}
local list, bytes = {}, 0

function claimed.list() return list end

function claimed.hasRoom() return #list < args.count and bytes < args.bytes end

function claimed.add(entry)
  entry.isIndexed = call('HEXISTS', K.index, entry.fields.image_id or '') == 1 or nil
  list[#list + 1] = entry
  bytes = bytes + (entries.parseCount(entry.fields.size) or 0)
end

return claimed
