-- Read-only. Gives the pages of a folder's last scan whose photos had all arrived.
--
-- Keys: pages files
-- Arguments:
--   folder
-- Result: {digests, hasAny}: the pages' digests with spaces between, and whether any photo has arrived at this store
return {digests = call('HGET', K.pages, args.folder) or '', hasAny = call('EXISTS', K.files) == 1}
