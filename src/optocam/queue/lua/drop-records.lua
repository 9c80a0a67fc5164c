-- Drops the records of photos that have left the card and have been read back from the manifest. One that has changed
-- since then stays.
--
-- Keys: meta manifest unwritten objects files index versions stores cache cacheSizes cacheExpiry cacheOrder
-- Arguments:
--   records        a list of {key, sha256, stored_at, imageIds}
--   objectsPrefix  how the `objects` keys begin
-- Result: none
local cache = require('cache')
local previewName = require('preview-name')
local readImage = require('read-image')
local readObject = require('read-object')

-- Another program's version may be a time. New images must not start above that, so its counter stays.
local LARGEST_COUNTED_VERSION = 1e9
local storeIds = call('HKEYS', K.stores)
local highest, dropped = tonumber(call('HGET', K.meta, 'dropped_version') or 0), 0

local function isInAnyStore(key)
  for _, storeId in ipairs(storeIds) do
    if call('HEXISTS', args.objectsPrefix .. storeId, key) == 1 then return true end
  end
  return false
end

local function dropImage(imageId, sha256)
  local image = readImage(imageId)
  if not image or image.sha256 ~= sha256 or isInAnyStore(image.key) then return end
  call('HDEL', K.index, imageId)
  cache.remove(imageId)
  cache.remove(previewName(imageId))
  local version = tonumber(call('HGET', K.versions, imageId) or 0)
  if version > LARGEST_COUNTED_VERSION then return end
  highest = math.max(highest, version)
  call('HDEL', K.versions, imageId)
end

local function mayGo(record)
  local object = readObject(record.key)
  if not object or object.sha256 ~= record.sha256 or object.stored_at ~= record.stored_at then return false end
  local image = readImage(record.imageIds[1])
  local isBack = image and image.sha256 == record.sha256 and image.path and call('HEXISTS', K.files, image.path) == 1
  return not (isBack or object.forgotten or call('HEXISTS', K.unwritten, record.key) == 1)
end

for _, record in ipairs(args.records) do
  if mayGo(record) then
    call('HDEL', K.objects, record.key)
    dropped = dropped + 1
    for _, imageId in ipairs(record.imageIds) do dropImage(imageId, record.sha256) end
  end
end
call('HSET', K.meta, 'dropped_version', highest)
call('HINCRBY', K.manifest, 'dropped', dropped)
