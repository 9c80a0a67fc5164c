-- Deletes locks, whoever holds them.
--
-- Keys: the locks
-- Arguments: none
-- Result: an empty list
redis.call('DEL', unpack(KEYS))
return {}
