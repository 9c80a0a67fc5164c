local cache = require('cache')
local raiseVersion = require('raise-version')
local readImage = require('read-image')
local readObject = require('read-object')

-- Early releases kept an image's date only as a part of its fingerprint.
local function dateOf(item)
  local micros = (item.fingerprint or ''):match('^%d+:(%-?%d+):')
  return item.taken_at or (micros and math.floor(micros / 1000))
end

-- A photo keeps the date that it first came with, since copying a card can change every date on it.
-- Version 0 has the store's date, which may be that of the upload.
local function firstDate(known, stored)
  local date, new = known and dateOf(known), dateOf(stored)
  if date and new and known.version == 0 then return math.min(date, new) end
  return date or new
end

-- Objects from early releases lack an image's details. Copy them over before the image is replaced in the index.
local function copyDetailsToObject(imageId, image)
  local object = readObject(image.key)
  if not object or object.image_id or object.sha256 ~= image.sha256 then return end
  object.image_id, object.version = imageId, image.version
  object.taken_at, object.damaged = dateOf(image), image.damaged
  call('HSET', K.objects, image.key, cjson.encode(object))
  call('HSET', K.unwritten, image.key, 0)
end

-- Records a StoredRecord, and moves the image's current version by compare-and-set. Gives whether it is current.
return function(imageId, version, stored)
  local before = readObject(stored.key)
  if before and before.sha256 ~= stored.sha256 then before = nil end
  local current = readImage(imageId)
  local isSame = current and current.sha256 == stored.sha256
  local storedAt = before and not stored.written and before.stored_at or now
  local takenAt = firstDate(before and before.taken_at and before or isSame and current, stored)
  call('HSET', K.objects, stored.key, cjson.encode({
    sha256 = stored.sha256, size = stored.size, stored_at = storedAt, taken_at = takenAt, image_id = imageId,
    version = version, damaged = stored.damaged or nil, forgotten = stored.forgotten,
  }))
  call('HSET', K.unwritten, stored.key, 0)

  local isOlder = current and (version < current.version or (version == current.version and not isSame))
  -- A late commit may describe a file that has since been replaced, whose newer record must stay.
  local isFileReplaced = isOlder and current.path == stored.path and current.fingerprint ~= stored.fingerprint
  if stored.path and not isFileReplaced then
    call('HSET', K.files, stored.path, stored.fingerprint .. ' ' .. stored.key)
  end
  if isOlder then return false end

  if current and not isSame then
    cache.remove(imageId)
    copyDetailsToObject(imageId, current)
  end
  raiseVersion(imageId, version)
  call('HSET', K.index, imageId, cjson.encode({
    version = version, sha256 = stored.sha256, size = stored.size, key = stored.key, stored_at = storedAt,
    path = stored.path, fingerprint = stored.fingerprint, damaged = stored.damaged or nil,
    taken_at = takenAt, forgotten = stored.forgotten,
  }))
  return true
end
