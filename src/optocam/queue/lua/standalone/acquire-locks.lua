-- Takes or renews locks.
--
-- Keys: the locks
-- Arguments: our token; the token of a dead holder, whose locks may be taken; how long a lock lasts, in ms
-- Result: for each lock, '' if it is now ours, or else its holder's token
local holders = {}
for i, key in ipairs(KEYS) do
  holders[i] = ''
  if not redis.call('SET', key, ARGV[1], 'NX', 'PX', ARGV[3]) then
    -- Another program may keep any type of value there.
    local holder = redis.pcall('GET', key)
    if holder == ARGV[1] or holder == ARGV[2] then
      -- Locks are renewed every second, which is not worth a write to the camera's card.
      pcall(redis.set_repl, holder == ARGV[1] and redis.REPL_REPLICA or redis.REPL_ALL)
      redis.call('SET', key, ARGV[1], 'PX', ARGV[3])
      pcall(redis.set_repl, redis.REPL_ALL)
    else
      holders[i] = type(holder) == 'string' and holder ~= '' and holder:sub(1, 200) or '?'
    end
  end
end
return holders
