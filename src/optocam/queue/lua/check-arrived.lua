-- Read-only. Tells which files have arrived at the store as they now are.
--
-- Keys: meta files
-- Arguments:
--   files  a list of {path, fingerprint} pairs
-- Result: a character for each file, '-' if it has arrived and '?' if not
local epoch = require('epoch')

if epoch.hasChanged() then return epoch.errorReply() end
local paths, marks = {}, {}
for i, file in ipairs(args.files) do paths[i] = file[1] end
for i, record in ipairs(call('HMGET', K.files, unpack(paths))) do
  marks[i] = record and record:match('^%S+') == args.files[i][2] and '-' or '?'
end
return table.concat(marks)
