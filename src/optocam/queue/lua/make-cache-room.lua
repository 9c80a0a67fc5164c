-- Evicts cached photos until a new one fits both the cache's budget and Redis's memory.
--
-- Keys: meta index cache cacheSizes cacheExpiry
-- Arguments:
--   imageId, sha256, size  the new photo
--   budgetBytes
-- Result: false if it is not the current version, or cannot fit
local cache = require('cache')
local isCurrent = require('is-current')

-- Half of `maxmemory` is always left to the queue. A string that grows in pieces may take twice its size.
local function fitsMemory()
  local memory = redis.pcall('INFO', 'memory')
  local limit = type(memory) == 'string' and tonumber(memory:match('\nmaxmemory:(%d+)')) or 0
  return limit == 0 or memory:match('used_memory:(%d+)') + 2 * args.size <= limit / 2
end

if not isCurrent(args.imageId, args.sha256) or args.size > args.budgetBytes then return false end
for _, imageId in ipairs(call('ZRANGEBYSCORE', K.cacheExpiry, '-inf', now)) do cache.remove(imageId) end
return cache.evictUntil(function() return cache.fitsBudget(args.size, args.budgetBytes) and fitsMemory() end)
