-- A preview's name in the cache. A whole photo goes by its image ID.
return function(imageId) return 'preview:' .. imageId end
