-- Removes a camera from the list. If it had the plain stream name, the next new camera gets that, unless a Redis
-- user was given rules for it: that user may be a thief's.
--
-- Keys: fleet cameras assignedId
-- Arguments:
--   id
-- Result: none
call('HDEL', K.cameras, args.id)
if call('HGET', K.fleet, 'first') == args.id and call('HEXISTS', K.fleet, 'first_is_reserved') == 0 then
  call('HDEL', K.fleet, 'first')
end
if redis.pcall('HGET', K.assignedId, 'id') == args.id then call('DEL', K.assignedId) end
