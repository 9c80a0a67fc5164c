-- Records what a camera says of itself. A sync does so as it unregisters; this is for a worker that goes on.
--
-- Keys: meta
-- Arguments:
--   report  a CameraReport
-- Result: none
call('HSET', K.meta, 'report', cjson.encode(args.report))
