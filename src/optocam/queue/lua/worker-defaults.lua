-- Read-only. Gives the settings that the camera's worker last ran with.
--
-- Keys: meta stores
-- Arguments: none
-- Result: {cacheMs, store}
return {
  cacheMs = tonumber(call('HGET', K.meta, 'cache_ms')) or 0,
  store = call('HGET', K.stores, call('HGET', K.meta, 'store') or '') or nil,
}
