-- Creates a camera's stream and group if they are missing.
--
-- Keys: stream meta entries queued fresh
-- Arguments:
--   newEpoch  a random ID, used if the stream has to be created
-- Result: a StreamMeta
local ensureGroup = require('ensure-group')

return ensureGroup(args.newEpoch)
