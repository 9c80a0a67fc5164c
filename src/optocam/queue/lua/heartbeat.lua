-- Shows that a worker is alive, and resets the idle time of its entries.
--
-- Keys: stream meta workers
-- Arguments:
--   consumer
--   ids  the entries that it is working on
-- Result: those of the IDs that are no longer its own
local epoch = require('epoch')
local stream = require('stream')

if epoch.hasChanged() then return epoch.errorReply() end
-- A restart of Redis ends every worker's session, so none of this is worth a write to the camera's card.
pcall(redis.set_repl, redis.REPL_REPLICA)
local lost = {}
for _, id in ipairs(args.ids) do
  if stream.ownerOf(id) == args.consumer then
    call('XCLAIM', K.stream, args.group, args.consumer, 0, id, 'JUSTID')
  else
    lost[#lost + 1] = id
  end
end
call('HSET', K.workers, args.consumer, now)
call('HSET', K.meta, 'seen', now)
return lost
