-- Records the copies that `verify --repair` has found or written.
--
-- Keys: meta stores versions index objects unwritten files cache cacheSizes cacheExpiry cacheOrder history
-- Arguments:
--   repairs         a list of Repair
--   storeId, store  the store's ID and its name
-- Result: none
local addHistory = require('add-history')
local epoch = require('epoch')
local nextVersion = require('next-version')
local readImage = require('read-image')
local readObject = require('read-object')
local recordStored = require('record-stored')

-- What is found only in the store has version 0, so that it never displaces a photo from the folder.
local function versionOf(imageId, stored)
  local current = readImage(imageId)
  if current and current.sha256 == stored.sha256 then return current.version end
  return stored.path and nextVersion(imageId) or 0
end

if epoch.hasChanged() then return epoch.errorReply() end
call('HSET', K.stores, args.storeId, args.store)
for _, repair in ipairs(args.repairs) do
  local stored = repair.stored
  local version = versionOf(repair.imageId, stored)
  local corrupt = repair.replaces and readObject(repair.replaces)
  if corrupt then
    corrupt.replaced = true
    call('HSET', K.objects, repair.replaces, cjson.encode(corrupt))
    call('HSET', K.unwritten, repair.replaces, 0)
  end
  recordStored(repair.imageId, version, stored)
  if stored.written then addHistory(repair.imageId, {event = 'repaired', key = stored.key, version = version}) end
end
