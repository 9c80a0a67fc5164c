-- Read-only. Lists the dead letters.
--
-- Keys: dead
-- Arguments:
--   cursor  `next` of the page before
-- Result: a page of DeadLetter
local hashPage = require('hash-page')

return hashPage(K.dead, args.cursor)
