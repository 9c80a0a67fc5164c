-- Takes records from the manifest. Of one that Redis has already, only `forgotten` is taken, and not even that if
-- Redis's own has changed since it was written.
--
-- Keys: meta manifest unwritten objects index cache cacheSizes cacheExpiry cacheOrder
-- Arguments:
--   objects  a list of StoredObject
-- Result: none
local cache = require('cache')
local markForgotten = require('mark-forgotten')
local readObject = require('read-object')

for _, object in ipairs(args.objects) do
  local key = object.id
  object.id = nil
  if not readObject(key) then call('HSET', K.objects, key, cjson.encode(object)) end
  if object.forgotten and call('HEXISTS', K.unwritten, key) == 0 then
    call('HSET', K.manifest, 'forgotten', 1)
    markForgotten(K.objects, key, object.sha256)
    if markForgotten(K.index, object.image_id, object.sha256) then cache.remove(object.image_id) end
  end
end
