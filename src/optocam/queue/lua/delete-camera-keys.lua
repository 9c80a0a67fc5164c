-- Deletes a camera's stream and every record that belongs to it.
--
-- Keys: stream meta entries queued fresh versions index dead excluded unsent history stats minutes workers
--   stores cacheSizes cacheExpiry cacheOrder announcing owner
-- Arguments:
--   storePrefixes  how the keys begin that end in a store's ID
--   cachePrefix    how the keys begin that end in an image's ID
-- Result: none

-- A stolen camera may have left a key of any type. Redis's error is then a table with no items.
local function fieldsOf(key) return ipairs(redis.pcall('HKEYS', key)) end

for _, storeId in fieldsOf(K.stores) do
  for _, prefix in ipairs(args.storePrefixes) do call('UNLINK', prefix .. storeId) end
end
for _, imageId in fieldsOf(K.cacheSizes) do call('UNLINK', args.cachePrefix .. imageId) end
call('UNLINK', K.stream, K.meta, K.entries, K.queued, K.fresh, K.versions, K.index, K.dead, K.excluded,
  K.unsent, K.history, K.stats, K.minutes, K.workers, K.stores, K.cacheSizes, K.cacheExpiry, K.cacheOrder,
  K.announcing, K.owner)
