-- Read-only. Gives what the history holds of one image.
--
-- Keys: history
-- Arguments:
--   imageId
-- Result: a list of Attempt, oldest first
local found = {}
for _, item in ipairs(call('XRANGE', K.history, '-', '+')) do
  if item[2][1] == args.imageId then found[#found + 1] = decode(item[2][2]) end
end
return found
