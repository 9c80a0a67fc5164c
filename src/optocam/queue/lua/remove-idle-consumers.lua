-- Deletes consumers that own nothing. The check is in the same step, since deleting discards pending entries.
--
-- Keys: stream workers
-- Arguments:
--   minIdleMs  how long a consumer must have been idle
--   aliveMs    a more recent heartbeat keeps it
--   gone       consumers whose process has ended, which need not be idle
--   dryRun
-- Result: their names
local stream = require('stream')
local tables = require('tables')

local names, isGone = {}, tables.setOf(args.gone)
for _, consumer in ipairs(stream.consumers()) do
  local isAlive = now - (call('HGET', K.workers, consumer.name) or 0) < args.aliveMs
  if consumer.pending == 0 and (isGone[consumer.name] or (consumer.idle >= args.minIdleMs and not isAlive)) then
    names[#names + 1] = consumer.name
    if not args.dryRun then
      call('XGROUP', 'DELCONSUMER', K.stream, args.group, consumer.name)
      call('HDEL', K.workers, consumer.name)
    end
  end
end
return names
