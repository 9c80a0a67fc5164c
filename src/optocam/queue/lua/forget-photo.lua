-- Marks a photo's records as forgotten, in the index and at one store.
--
-- Keys: meta index objects unwritten cache cacheSizes cacheExpiry cacheOrder history
-- Arguments:
--   sha256    only records of this content are marked
--   imageIds  the IDs that it may have; the history gets the first
--   keys      the names that it may have in the store
-- Result: none
local addHistory = require('add-history')
local cache = require('cache')
local previewName = require('preview-name')
local markForgotten = require('mark-forgotten')

for _, imageId in ipairs(args.imageIds) do
  if markForgotten(K.index, imageId, args.sha256) then
    cache.remove(imageId)
    cache.remove(previewName(imageId))
  end
end
for _, key in ipairs(args.keys) do
  if markForgotten(K.objects, key, args.sha256) then
    call('HSET', K.unwritten, key, 0)
    addHistory(args.imageIds[1], {event = 'forgotten', key = key})
  end
end
