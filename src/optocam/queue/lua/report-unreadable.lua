-- Records what the latest scans could not read.
--
-- Keys: meta
-- Arguments:
--   reports  by folder: an UnreadableReport, or false to remove the folder's
-- Result: none
local reports = decode(call('HGET', K.meta, 'unreadable')) or {}
for folder, report in pairs(args.reports) do reports[folder] = report or nil end
if next(reports) then
  call('HSET', K.meta, 'unreadable', cjson.encode(reports))
else
  call('HDEL', K.meta, 'unreadable')
end
