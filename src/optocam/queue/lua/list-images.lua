-- Read-only. Lists the current version of each image.
--
-- Keys: index cacheExpiry
-- Arguments:
--   cursor  `next` of the page before
-- Result: a page of Image, each with `cached`
local catalogRecord = require('catalog-record')
local hashPage = require('hash-page')

local page = hashPage(K.index, args.cursor, function(json) return catalogRecord(json, true) end)
for _, image in ipairs(page.items) do
  image.cached = tonumber(call('ZSCORE', K.cacheExpiry, image.id) or 0) > now
end
return page
