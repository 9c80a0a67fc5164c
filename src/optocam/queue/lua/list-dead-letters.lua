-- Read-only. Lists the dead letters.
--
-- Keys: dead
-- Arguments:
--   cursor  `next` of the page before
-- Result: a page of DeadLetter
local deadLetterOf = require('dead-letter')

local page, items = call('HSCAN', K.dead, args.cursor or '0', 'COUNT', 500), {}
for i = 1, #page[2], 2 do items[#items + 1] = deadLetterOf(page[2][i], page[2][i + 1]) end
return {items = items, next = page[1] ~= '0' and page[1] or nil}
