-- Moves an uploaded photo into the cache, unless a newer version was committed during the upload.
--
-- Keys: meta index cache cacheSizes cacheExpiry
-- Arguments:
--   imageId, sha256, size  the photo
--   staging                the key that it was uploaded to, which has the stream's hash tag
--   ttlMs, budgetBytes
-- Result: whether it is now cached
local cache = require('cache')
local isCurrent = require('is-current')

if not isCurrent(args.imageId, args.sha256) or call('STRLEN', args.staging) ~= args.size then
  call('DEL', args.staging)
  return false
end
cache.remove(args.imageId)
cache.evictUntil(function() return cache.fitsBudget(args.size, args.budgetBytes) end)
call('RENAME', args.staging, cache.keyOf(args.imageId))
call('PEXPIRE', cache.keyOf(args.imageId), args.ttlMs)
call('HSET', K.cacheSizes, args.imageId, args.size)
call('ZADD', K.cacheExpiry, now + args.ttlMs, args.imageId)
call('HINCRBY', K.meta, 'cache_bytes', args.size)
return true
