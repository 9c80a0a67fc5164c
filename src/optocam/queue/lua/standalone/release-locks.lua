-- Releases those of the locks that are ours.
--
-- Keys: the locks
-- Arguments: our token
-- Result: an empty list
for _, key in ipairs(KEYS) do
  if redis.pcall('GET', key) == ARGV[1] then redis.call('DEL', key) end
end
return {}
