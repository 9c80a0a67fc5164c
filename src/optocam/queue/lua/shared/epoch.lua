-- A worker must stop if Redis has lost the stream since it registered: the name may be another camera's by now.
local epoch = {}

function epoch.hasChanged() return call('HGET', K.meta, 'epoch') ~= args.epoch end

function epoch.errorReply() return redis.error_reply('NOGROUP the queue was reset') end

return epoch
