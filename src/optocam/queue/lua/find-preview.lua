-- Read-only. Describes an image's preview, or the newest preview, if it shows the image's latest version.
--
-- Keys: versions cache cacheOrder
-- Arguments:
--   imageId  nil for the newest
-- Result: a Preview, or false
local cacheKey = require('cache-key')
local previewName = require('preview-name')

local function describe(name)
  local key = cacheKey(name)
  local imageId, version, path, takenAt = unpack(call('HMGET', key, 'image_id', 'version', 'name', 'taken_at'))
  if not imageId or tonumber(call('HGET', K.versions, imageId) or 0) > tonumber(version) then return false end
  return {key = key, imageId = imageId, version = tonumber(version), name = path, takenAt = tonumber(takenAt)}
end

if args.imageId then return describe(previewName(args.imageId)) end
local prefix, skipped = previewName(''), 0
repeat
  local names = call('ZREVRANGEBYSCORE', K.cacheOrder, '+inf', '-inf', 'LIMIT', skipped, 100)
  for _, name in ipairs(names) do
    local preview = name:sub(1, #prefix) == prefix and describe(name)
    if preview then return preview end
  end
  skipped = skipped + 100
until #names < 100
