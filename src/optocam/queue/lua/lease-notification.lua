-- Picks a dead letter that has not been posted. The lease keeps other workers from posting it too.
--
-- Keys: dead unsent announcing
-- Arguments:
--   leaseMs
-- Result: a DeadLetter, or false if there is none or another worker holds the lease
local deadLetterOf = require('dead-letter')

while call('SCARD', K.unsent) > 0 and call('EXISTS', K.announcing) == 0 do
  local imageId = call('SRANDMEMBER', K.unsent)
  local deadLetter = deadLetterOf(imageId)
  if deadLetter then
    call('SET', K.announcing, imageId, 'PX', args.leaseMs)
    return deadLetter
  end
  call('SREM', K.unsent, imageId)
end
