-- Read-only. Lists pending entries.
--
-- Keys: stream entries
-- Arguments:
--   minIdleMs, consumer, ids  a PendingFilter
--   cursor                    `next` of the page before
-- Result: a page of PendingEntry
local findPending = require('find-pending')

return findPending()
