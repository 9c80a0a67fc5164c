-- Read-only. Tells how far one store's manifest has got.
--
-- Keys: manifest unwritten objects
-- Arguments: none
-- Result: {fields, unwritten, objects}: the fields of the `manifest` hash, and how many records the other two hold
local tables = require('tables')

return {
  fields = tables.fromFlat(call('HGETALL', K.manifest)),
  unwritten = call('HLEN', K.unwritten),
  objects = call('HLEN', K.objects),
}
