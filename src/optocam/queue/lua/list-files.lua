-- Read-only. Lists the files that have arrived at one store.
--
-- Keys: files
-- Arguments:
--   cursor  `next` of the page before
-- Result: a page of {path, key}
local page, items = call('HSCAN', K.files, args.cursor or '0', 'COUNT', 500), {}
for i = 1, #page[2], 2 do items[#items + 1] = {path = page[2][i], key = page[2][i + 1]:match('^%S+ (.*)')} end
return {items = items, next = page[1] ~= '0' and page[1] or nil}
