-- Removes a camera from the list. If it had the plain stream name, the next new camera gets that.
--
-- Keys: fleet cameras
-- Arguments:
--   id
-- Result: none
call('HDEL', K.cameras, args.id)
if call('HGET', K.fleet, 'first') == args.id then call('HDEL', K.fleet, 'first') end
