-- Read-only. Lists the registered cameras.
--
-- Keys: cameras
-- Arguments:
--   cursor  `next` of the page before
-- Result: a page of {id, name, stream, group}
local hashPage = require('hash-page')

return hashPage(K.cameras, args.cursor, decode)
