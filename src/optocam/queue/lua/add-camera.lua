-- Lists a camera that has yet to sync, and leaves its ID where it will look for it.
--
-- Keys: fleet cameras assignedId
-- Arguments:
--   id, name  the camera
--   stream    its stream
--   format    the layout of the keys that this release uses
-- Result: none
call('HSETNX', K.fleet, 'format', args.format)
call('HSET', K.cameras, args.id,
  cjson.encode({id = args.id, name = args.name, stream = args.stream, group = args.group, added_at = now}))
call('DEL', K.assignedId)
call('HSET', K.assignedId, 'id', args.id)
