-- Ends the lease on posting a dead letter.
--
-- Keys: unsent announcing
-- Arguments:
--   imageId
--   isSent  false leaves it to be posted later
-- Result: none
if args.isSent then call('SREM', K.unsent, args.imageId) end
call('DEL', K.announcing)
