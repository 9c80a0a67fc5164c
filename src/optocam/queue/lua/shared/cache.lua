-- Cached photos and previews.
local cacheKey = require('cache-key')

local cache = {}

function cache.remove(name)
  local size = call('HGET', K.cacheSizes, name)
  if not size then return end
  call('DEL', cacheKey(name))
  call('HDEL', K.cacheSizes, name)
  call('ZREM', K.cacheExpiry, name)
  call('ZREM', K.cacheOrder, name)
  call('HINCRBY', K.meta, 'cache_bytes', 0 - size)
end

return cache
