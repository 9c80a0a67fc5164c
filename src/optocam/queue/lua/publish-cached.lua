-- Moves an uploaded photo into the cache, unless a newer version was committed during the upload.
--
-- Keys: meta index cache cacheSizes cacheExpiry cacheOrder
-- Arguments:
--   imageId, sha256  the photo
--   staging          the key that it was uploaded to, which has the stream's hash tag
--   item             as in shared/budget.lua
-- Result: whether it is now cached
local budget = require('budget')
local cache = require('cache')
local cacheKey = require('cache-key')
local isCurrent = require('is-current')

local isWhole = isCurrent(args.imageId, args.sha256) and call('STRLEN', args.staging) == args.item.size
if isWhole then cache.remove(args.imageId) end
if not (isWhole and budget.makeRoom(args.item, 0)) then
  call('DEL', args.staging)
  return false
end
call('RENAME', args.staging, cacheKey(args.imageId))
budget.add(args.imageId, args.item)
return true
