-- Records that a worker has started, and drops those that have been silent for an hour.
--
-- Keys: stream meta workers stores pause
-- Arguments:
--   consumer
--   storeId, store  the store's ID and its name
--   cacheMs         how long this worker caches photos
-- Result: {pauseMs, backlog}. `pauseMs` is what is left of the store's last Retry-After
local epoch = require('epoch')
local tables = require('tables')

if epoch.hasChanged() then return epoch.errorReply() end
for name, heartbeatAt in pairs(tables.fromFlat(call('HGETALL', K.workers))) do
  if now - heartbeatAt > 3600000 then call('HDEL', K.workers, name) end
end
call('HSET', K.workers, args.consumer, now)
call('HSET', K.stores, args.storeId, args.store)
call('HSET', K.meta, 'store', args.storeId, 'seen', now, 'cache_ms', args.cacheMs)
return {pauseMs = math.max(call('PTTL', K.pause), 0), backlog = call('XLEN', K.stream)}
