local stream = require('stream')

-- Creates the stream and its group if they are missing, and starts a new epoch then. Gives a StreamMeta.
return function(newEpoch)
  if not stream.groupInfo() then
    -- The group starts at 0, so that it sees entries that were added before it.
    call('XGROUP', 'CREATE', K.stream, args.group, '0', 'MKSTREAM')
    call('HDEL', K.meta, 'epoch', 'noted')
    call('DEL', K.entries, K.queued, K.fresh)
  end
  if call('HSETNX', K.meta, 'epoch', newEpoch) == 1 then call('HSET', K.meta, 'opened', now) end
  local meta = call('HMGET', K.meta, 'epoch', 'store', 'unreadable')
  return {epoch = meta[1], store = meta[2] or nil, unreadable = meta[3] or nil}
end
