local parseRecord = require('parse-record')

local SHAPE = {
  required = {entry_id = 'string', reason = 'string', died_at = 'number', fields = 'table'},
  optional = {retry_count = 'number', consumer = 'string', path = 'string', fingerprint = 'string'},
}

-- Gives an image's DeadLetter, or nil. A malformed record gives one too: `status` counts it, so an operator must be
-- able to see it and drop it. A caller that has read the record already passes it.
return function(imageId, json)
  json = json or call('HGET', K.dead, imageId)
  if not json then return nil end
  local letter = parseRecord(json, SHAPE) or {
    entry_id = '', reason = 'its record in Redis is malformed', died_at = now, fields = {image_id = imageId},
  }
  for name, value in pairs(letter.fields) do
    if type(value) ~= 'string' then letter.fields[name] = nil end
  end
  letter.image_id, letter.retry_count, letter.consumer = imageId, letter.retry_count or 0, letter.consumer or ''
  return letter
end
