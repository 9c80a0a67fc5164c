-- Queues an image's current version again, for `optocam refresh`.
--
-- Keys: stream meta entries queued fresh versions index history
-- Arguments:
--   imageId
--   camera   the camera's ID
--   cacheMs  how long the worker is to cache it, or 0
-- Result: the entry's ID, or false if the image has no file on record
local addHistory = require('add-history')
local queued = require('queued')
local readImage = require('read-image')

queued.trackNewEntries()
local image = readImage(args.imageId)
if not (image and image.path) then return false end
addHistory(args.imageId, {event = 'refresh_asked', version = image.version})
return queued.add({
  image_id = args.imageId, path = image.path, timestamp = tostring(now), camera = args.camera,
  version = tostring(image.version), size = tostring(image.size), fingerprint = image.fingerprint, again = '1',
  cache_ms = args.cacheMs > 0 and tostring(args.cacheMs) or nil,
})
