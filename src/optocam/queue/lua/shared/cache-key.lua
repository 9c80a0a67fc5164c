-- `K.cache` is the prefix of the cache's keys, which share the stream's hash tag and so its node.
return function(name) return K.cache .. ':' .. name end
