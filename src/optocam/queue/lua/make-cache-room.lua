-- Evicts cached photos until a new one fits both the cache's budget and Redis's memory.
--
-- Keys: meta index cache cacheSizes cacheExpiry cacheOrder
-- Arguments:
--   imageId, sha256  the new photo
--   item             as in shared/budget.lua
-- Result: false if it is not the current version, or cannot fit
local budget = require('budget')
local isCurrent = require('is-current')

return isCurrent(args.imageId, args.sha256) and budget.makeRoom(args.item, args.item.size)
