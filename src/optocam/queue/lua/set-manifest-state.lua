-- Sets fields of the `manifest` hash.
--
-- Keys: meta manifest
-- Arguments:
--   fields  names and their text
-- Result: none
local epoch = require('epoch')

if args.epoch and epoch.hasChanged() then return epoch.errorReply() end
for name, value in pairs(args.fields) do call('HSET', K.manifest, name, value) end
