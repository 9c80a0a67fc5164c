local readImage = require('read-image')

-- Whether this content is the image's current version.
return function(imageId, sha256)
  local current = readImage(imageId)
  return current ~= nil and current.sha256 == sha256 and not current.forgotten
end
