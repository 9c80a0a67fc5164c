-- Read-only. Gives what the history holds of one image.
--
-- Keys: history
-- Arguments:
--   imageId
-- Result: a list of Attempt, oldest first, without the malformed ones
local parseRecord = require('parse-record')

local ATTEMPT = {
  required = {at = 'number', event = 'string'},
  optional = {
    entry_id = 'string', consumer = 'string', retry_count = 'number', version = 'number', reason = 'string',
    key = 'string', from = 'string', acknowledged = 'boolean', superseded = 'boolean', heldAt = 'number',
    times = {required = {claimed = 'number'}, optional = {locked = 'number', stored = 'number'}},
  },
}

local found = {}
for _, item in ipairs(call('XRANGE', K.history, '-', '+')) do
  if item[2][1] == args.imageId then found[#found + 1] = parseRecord(item[2][2], ATTEMPT) end
end
return found
