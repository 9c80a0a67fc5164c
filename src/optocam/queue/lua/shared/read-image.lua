local catalogRecord = require('catalog-record')

return function(imageId) return catalogRecord(call('HGET', K.index, imageId), true) end
