-- Read-only. Tells how long locks have left.
--
-- Keys: the locks
-- Arguments: none
-- Result: each one's PTTL, as text
local times = {}
for i, key in ipairs(KEYS) do times[i] = tostring(redis.call('PTTL', key)) end
return times
