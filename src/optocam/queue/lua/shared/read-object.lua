local catalogRecord = require('catalog-record')

return function(key) return catalogRecord(call('HGET', K.objects, key)) end
