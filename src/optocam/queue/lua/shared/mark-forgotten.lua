-- Marks a record in `index` or `objects` as forgotten, if it is of this content. Gives whether that changed it.
return function(hash, field, sha256)
  local record = decode(call('HGET', hash, field))
  if not record or record.sha256 ~= sha256 or record.forgotten then return false end
  record.forgotten = true
  call('HSET', hash, field, cjson.encode(record))
  return true
end
