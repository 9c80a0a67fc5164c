-- Makes sure that the next version given to an image is above `version`.
return function(imageId, version)
  if version > tonumber(call('HGET', K.versions, imageId) or 0) then call('HSET', K.versions, imageId, version) end
end
