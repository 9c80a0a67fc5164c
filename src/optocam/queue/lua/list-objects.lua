-- Read-only. Lists what is recorded as being in one store.
--
-- Keys: objects
-- Arguments:
--   cursor  `next` of the page before
-- Result: a page of StoredObject
local catalogRecord = require('catalog-record')
local hashPage = require('hash-page')

return hashPage(K.objects, args.cursor, catalogRecord)
