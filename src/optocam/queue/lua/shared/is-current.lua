-- Whether this content is the image's current version.
return function(imageId, sha256)
  local current = decode(call('HGET', K.index, imageId))
  return current ~= nil and current.sha256 == sha256 and not current.forgotten
end
