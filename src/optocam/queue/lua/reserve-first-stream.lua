-- Records that a Redis user is being given the plain stream for good, so that no other camera ever gets it.
--
-- Keys: fleet owner
-- Arguments:
--   id  the first camera
-- Result: none
call('HSET', K.fleet, 'first', args.id, 'first_is_reserved', 1)
if redis.pcall('HGET', K.owner, 'id') ~= args.id then
  call('DEL', K.owner)
  call('HSET', K.owner, 'id', args.id)
end
