-- Moves pending entries to the end of the stream, with their retry counts.
--
-- Keys: stream meta entries queued fresh versions history
-- Arguments:
--   minIdleMs, consumer, ids  a PendingFilter
--   cursor                    `next` of the page before
-- Result: a page of PendingEntry, as they were before
local addHistory = require('add-history')
local findPending = require('find-pending')
local queued = require('queued')
local removeEntries = require('remove-entries')
local requeue = require('requeue')

queued.trackNewEntries()
return findPending(function(entry, body)
  if not body then return removeEntries({{id = entry.id}}) end
  requeue(entry.id, body)
  addHistory(entry.image_id, {
    event = 'reclaimed', from = entry.consumer, entry_id = entry.id, retry_count = entry.retries,
    heldAt = not entry.dueInMs and now - entry.idleMs or nil,
  })
end)
