-- Reads a record of `index` or `objects`, as catalog.ts does. A malformed one counts as missing, so it holds no other
-- photo back, and is replaced when its photo is next stored.
return function(json, isImage)
  if not json then return nil end
  local isJson, record = pcall(cjson.decode, json)
  local isWhole = isJson and type(record) == 'table'
    and type(record.sha256) == 'string' and type(record.size) == 'number' and type(record.stored_at) == 'number'
    and (not isImage or type(record.key) == 'string' and type(record.version) == 'number')
  return isWhole and record or nil
end
