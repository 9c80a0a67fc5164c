-- Removes dead letters. A retried one is queued with its retries unused; a dropped one stays excluded from scans.
--
-- Keys: stream meta entries queued fresh versions dead excluded unsent history
-- Arguments:
--   imageIds
--   action  'retried' or 'dropped'
-- Result: the DeadLetter of each image that had one
local addHistory = require('add-history')
local deadLetterOf = require('dead-letter')
local queued = require('queued')

queued.trackNewEntries()
local resolved = {}
for _, imageId in ipairs(args.imageIds) do
  local deadLetter = deadLetterOf(imageId)
  if deadLetter then
    if args.action == 'retried' then
      -- XADD needs at least one field.
      deadLetter.fields.image_id = deadLetter.fields.image_id or ''
      queued.add(deadLetter.fields)
      if deadLetter.path then call('HDEL', K.excluded, deadLetter.path) end
    end
    call('HDEL', K.dead, imageId)
    call('SREM', K.unsent, imageId)
    addHistory(imageId, {event = args.action})
    resolved[#resolved + 1] = deadLetter
  end
end
return resolved
