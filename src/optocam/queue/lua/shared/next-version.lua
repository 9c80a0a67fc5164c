-- Gives an image its next version. An ID with none on record may be one whose record has left Redis, so it
-- starts above every version that has left.
return function(imageId)
  local version = (call('HGET', K.versions, imageId) or call('HGET', K.meta, 'dropped_version') or 0) + 1
  call('HSET', K.versions, imageId, string.format('%d', version))
  return version
end
