-- Records the pages of a folder whose photos have all arrived.
--
-- Keys: meta pages
-- Arguments:
--   folder
--   digests  the pages' digests with spaces between
-- Result: none
local epoch = require('epoch')

if epoch.hasChanged() then return epoch.errorReply() end
call('HSET', K.pages, args.folder, args.digests)
