local catalogRecord = require('catalog-record')

-- Marks a record in `index` or `objects` as forgotten, if it is of this content. Gives whether that changed it.
return function(hash, field, sha256)
  local record = catalogRecord(call('HGET', hash, field))
  if not record or record.sha256 ~= sha256 or record.forgotten then return false end
  record.forgotten = true
  call('HSET', hash, field, cjson.encode(record))
  return true
end
