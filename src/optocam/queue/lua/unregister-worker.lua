-- Records that a worker has stopped, and how the store was doing.
--
-- Keys: stream meta workers stats pause dead
-- Arguments:
--   consumer
--   counts      increments for the counters
--   report      a CameraReport
--   storeError  why the store cannot be used
--   storeWorks  clears an earlier error
--   pauseMs     how long the store has asked to be left alone
-- Result: {backlog, dead}
local addCounts = require('add-counts')
local epoch = require('epoch')
local stream = require('stream')

if epoch.hasChanged() then return epoch.errorReply() end
addCounts(args.counts)
call('HDEL', K.workers, args.consumer)
-- Deleting a consumer discards its pending entries.
if not stream.hasPending(args.consumer) then call('XGROUP', 'DELCONSUMER', K.stream, args.group, args.consumer) end
call('HSET', K.meta, 'seen', now, 'report', cjson.encode(args.report))
if args.storeError then
  call('HSET', K.meta, 'trouble', args.storeError, 'trouble_at', now)
elseif args.storeWorks then
  call('HDEL', K.meta, 'trouble', 'trouble_at')
end
if args.pauseMs then call('SET', K.pause, 1, 'PX', args.pauseMs) end
return {backlog = call('XLEN', K.stream), dead = call('HLEN', K.dead)}
