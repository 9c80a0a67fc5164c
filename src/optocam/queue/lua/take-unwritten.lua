-- Gives records for the manifest's next piece, and that piece's number. Since both come from one step, a higher
-- number always has the later state. The records stay in `unwritten`, marked with the number.
--
-- Keys: manifest unwritten objects index
-- Arguments:
--   count  about how many to give
--   after  the highest number in the store
-- Result: {sequence, objects, hasMore}; each StoredObject has `current` unless it has no image ID
local readImage = require('read-image')
local readObject = require('read-object')

local function markAll(cursor)
  while cursor and call('HLEN', K.unwritten) < args.count do
    local page = call('HSCAN', K.objects, cursor, 'COUNT', 200)
    for i = 1, #page[2], 2 do call('HSET', K.unwritten, page[2][i], 0) end
    cursor = page[1] ~= '0' and page[1]
  end
  if cursor then call('HSET', K.manifest, 'rewrite', cursor) else call('HDEL', K.manifest, 'rewrite') end
  return cursor
end

local function someUnwritten()
  local keys, cursor = {}, '0'
  repeat
    local page = call('HSCAN', K.unwritten, cursor, 'COUNT', 200)
    for i = 1, #page[2], 2 do keys[#keys + 1] = page[2][i] end
    cursor = page[1]
  until cursor == '0' or #keys >= args.count
  return keys, cursor ~= '0'
end

local rewriting = markAll(call('HGET', K.manifest, 'rewrite'))
local sequence = math.max(tonumber(call('HGET', K.manifest, 'sequence') or 0), args.after) + 1
call('HSET', K.manifest, 'sequence', sequence)
local keys, hasMore = someUnwritten()
local objects = {}
for _, key in ipairs(keys) do
  local object = readObject(key)
  if object then
    call('HSET', K.unwritten, key, sequence)
    object.id = key
    if object.image_id then
      object.current = (readImage(object.image_id) or {}).sha256 == object.sha256
    end
    objects[#objects + 1] = object
  else
    call('HDEL', K.unwritten, key)
  end
end
return {sequence = sequence, objects = objects, hasMore = hasMore or rewriting ~= false}
