-- Read-only. Looks dead letters up.
--
-- Keys: dead
-- Arguments:
--   imageIds
-- Result: a DeadLetter for each image that has one
local deadLetterOf = require('dead-letter')

local found = {}
for _, imageId in ipairs(args.imageIds) do found[#found + 1] = deadLetterOf(imageId) end
return found
