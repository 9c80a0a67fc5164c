-- Read-only. Gives all that `status` and `metrics` show of a queue, apart from its backlog.
--
-- Keys: stream meta workers dead stats minutes
-- Arguments:
--   aliveMs  how recent the heartbeat of one of our workers must be
--   stuckMs  how long another program's consumer may be idle
-- Result: a QueueSummary
local stream = require('stream')
local tables = require('tables')

local meta, workers, minutes = tables.fromFlat(call('HGETALL', K.meta)), {}, {}
for name, heartbeatAt in pairs(tables.fromFlat(call('HGETALL', K.workers))) do
  if now - heartbeatAt < args.aliveMs then workers[#workers + 1] = name end
end
for _, consumer in ipairs(stream.consumers()) do
  local isOurs = consumer.name:match('%x+%-%d+%-%x+%-%d+$')
  if not isOurs and consumer.idle < args.stuckMs then workers[#workers + 1] = consumer.name end
end
for i, json in ipairs(call('HVALS', K.minutes)) do minutes[i] = decode(json) end
return {
  now = now, dead = call('HLEN', K.dead), workers = workers, minutes = minutes,
  storedAt = tonumber(meta.stored), seenAt = tonumber(meta.seen), storeError = meta.trouble,
  openedAt = tonumber(meta.opened), report = decode(meta.report), unreadableReports = decode(meta.unreadable),
  cacheBytes = tonumber(meta.cache_bytes) or 0, stats = tables.fromFlat(call('HGETALL', K.stats)),
}
