-- Cached photos. `K.cache` is the prefix of their keys, which share the stream's hash tag and so its node.
local cache = {}

function cache.keyOf(imageId) return K.cache .. ':' .. imageId end

function cache.remove(imageId)
  local size = call('HGET', K.cacheSizes, imageId)
  if not size then return end
  call('DEL', cache.keyOf(imageId))
  call('HDEL', K.cacheSizes, imageId)
  call('ZREM', K.cacheExpiry, imageId)
  call('HINCRBY', K.meta, 'cache_bytes', 0 - size)
end

function cache.fitsBudget(size, budgetBytes) return (call('HGET', K.meta, 'cache_bytes') or 0) + size <= budgetBytes end

-- Removes the photos that would expire soonest. Gives false if even an empty cache has no room.
function cache.evictUntil(hasRoom)
  while not hasRoom() do
    local soonest = call('ZRANGE', K.cacheExpiry, 0, 0)[1]
    if not soonest then return false end
    cache.remove(soonest)
  end
  return true
end

return cache
