-- Keeps the cache within its budget. An item is {size, takenAt, ttlMs, budgetBytes}.
local cache = require('cache')
local cacheKey = require('cache-key')

local budget = {}

-- Half of `maxmemory` is always left to the queue. A string that grows in pieces may take twice its size.
local function fitsMemory(bytes)
  local memory = redis.pcall('INFO', 'memory')
  local limit = type(memory) == 'string' and tonumber(memory:match('\nmaxmemory:(%d+)')) or 0
  return limit == 0 or memory:match('used_memory:(%d+)') + 2 * bytes <= limit / 2
end

-- Removes the oldest photos, but none that is newer than the item. Gives false if that makes no room.
-- `newBytes` is how much of the item Redis has yet to receive.
function budget.makeRoom(item, newBytes)
  if item.size > item.budgetBytes then return false end
  for _, name in ipairs(call('ZRANGEBYSCORE', K.cacheExpiry, '-inf', now)) do cache.remove(name) end
  while (call('HGET', K.meta, 'cache_bytes') or 0) + item.size > item.budgetBytes or not fitsMemory(newBytes) do
    local oldest = call('ZRANGEBYSCORE', K.cacheOrder, '-inf', item.takenAt or now, 'LIMIT', 0, 1)[1]
    if not oldest then return false end
    cache.remove(oldest)
  end
  return true
end

-- Counts an item that is now under its key. One that somebody asked for has no `takenAt`, and counts as new.
function budget.add(name, item)
  call('PEXPIRE', cacheKey(name), item.ttlMs)
  call('HSET', K.cacheSizes, name, item.size)
  call('ZADD', K.cacheExpiry, now + item.ttlMs, name)
  call('ZADD', K.cacheOrder, item.takenAt or now, name)
  call('HINCRBY', K.meta, 'cache_bytes', item.size)
end

return budget
