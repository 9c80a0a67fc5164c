-- Read-only. Lists the stores that a camera has used.
--
-- Keys: meta stores
-- Arguments: none
-- Result: a list of {id, label}, the store last used first
local flat, last, stores = call('HGETALL', K.stores), call('HGET', K.meta, 'store'), {}
for i = 1, #flat, 2 do
  table.insert(stores, flat[i] == last and 1 or #stores + 1, {id = flat[i], label = flat[i + 1]})
end
return stores
