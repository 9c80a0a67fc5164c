-- Records that a piece is in the store. A record that has changed since it was taken stays unwritten.
--
-- Keys: meta manifest unwritten
-- Arguments:
--   sequence, name  the piece's
--   keys            those of its records
-- Result: none
local epoch = require('epoch')

if args.epoch and epoch.hasChanged() then return epoch.errorReply() end
for _, key in ipairs(args.keys) do
  if tonumber(call('HGET', K.unwritten, key)) == args.sequence then call('HDEL', K.unwritten, key) end
end
call('HSET', K.manifest, 'last', args.name)
