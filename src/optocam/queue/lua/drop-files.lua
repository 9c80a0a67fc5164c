-- Drops the records of files that are no longer there. The pages go too: if a file came back as it was, as when a
-- card is mounted again, its page would still count as arrived.
--
-- Keys: files pages
-- Arguments:
--   paths
-- Result: none
call('UNLINK', K.pages)
call('HDEL', K.files, unpack(args.paths))
