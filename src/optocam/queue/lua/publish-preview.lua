-- Puts a preview in the cache, unless a later version of its image has been queued. The JPEG is ARGV[2].
--
-- Keys: meta versions cache cacheSizes cacheExpiry cacheOrder
-- Arguments:
--   imageId, version  the photo that it shows
--   name              that photo's path below the folder
--   item              as in shared/budget.lua
-- Result: 'published', 'outdated' or 'no-room'
-- luacheck: read globals ARGV
local budget = require('budget')
local cache = require('cache')
local cacheKey = require('cache-key')
local previewName = require('preview-name')

if tonumber(call('HGET', K.versions, args.imageId) or 0) > args.version then return 'outdated' end
local preview = previewName(args.imageId)
cache.remove(preview)
if not budget.makeRoom(args.item, args.item.size) then return 'no-room' end
call('HSET', cacheKey(preview), 'image_id', args.imageId, 'version', string.format('%d', args.version),
  'name', args.name, 'taken_at', string.format('%d', args.item.takenAt), 'jpeg', ARGV[2])
budget.add(preview, args.item)
return 'published'
