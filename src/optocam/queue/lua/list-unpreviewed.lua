-- Read-only. Finds the entries that want a preview: among those given, and among the newest that nobody has claimed.
--
-- Keys: stream entries fresh index cache
-- Arguments:
--   entryIds  entries that the worker has claimed
--   count     how many unclaimed ones to look at
-- Result: a list of StreamEntry
local cacheKey = require('cache-key')
local entries = require('entries')
local previewName = require('preview-name')
local readImage = require('read-image')
local stream = require('stream')

local function wantsPreview(entry)
  local fields = entry.fields
  if not fields.image_id then return false end
  local image = readImage(fields.image_id)
  -- A forgotten photo that is still on the card must not come back as a preview.
  if image and image.forgotten and not fields.again and (tonumber(fields.size or '') or image.size) == image.size then
    return false
  end
  return tonumber(call('HGET', cacheKey(previewName(fields.image_id)), 'version') or -1) < entry.version
end

local found = {}
local unclaimed = call('ZREVRANGEBYSCORE', K.fresh, '+inf', '-inf', 'LIMIT', 0, args.count)
for _, ids in ipairs({args.entryIds, unclaimed}) do
  for _, id in ipairs(ids) do
    local body = stream.bodyOf(id)
    local entry = body and entries.describe(id, body, entries.stateOf(id))
    if entry and wantsPreview(entry) then found[#found + 1] = entry end
  end
end
return found
