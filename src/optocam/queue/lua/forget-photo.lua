-- Marks a photo's records as forgotten, in the index and at one store.
--
-- Keys: meta index objects cache cacheSizes cacheExpiry history
-- Arguments:
--   sha256    only records of this content are marked
--   imageIds  the IDs that it may have; the history gets the first
--   keys      the names that it may have in the store
-- Result: none
local addHistory = require('add-history')
local cache = require('cache')

local function markForgotten(hash, field)
  local record = decode(call('HGET', hash, field))
  if not record or record.sha256 ~= args.sha256 or record.forgotten then return false end
  record.forgotten = true
  call('HSET', hash, field, cjson.encode(record))
  return true
end

for _, imageId in ipairs(args.imageIds) do
  if markForgotten(K.index, imageId) then cache.remove(imageId) end
end
for _, key in ipairs(args.keys) do
  if markForgotten(K.objects, key) then addHistory(args.imageIds[1], {event = 'forgotten', key = key}) end
end
