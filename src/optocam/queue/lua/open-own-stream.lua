-- Opens the stream of a camera whose Redis user may not touch the list of cameras. It says who it is in a key of
-- its own, by which an operator finds it again if Redis has lost the list.
--
-- Keys: owner stream meta entries queued fresh
-- Arguments:
--   id, name  the camera
--   isPlain   whether this is the first camera's stream, whose name does not tell its owner
--   format    the layout of the keys that this release uses
--   newEpoch  a random ID, used if the stream has to be created
-- Result: {format, meta}, or only `format` if that is another. False if the stream is another camera's.
local ensureGroup = require('ensure-group')
local isOwnStream = require('is-own-stream')

if not isOwnStream() then return false end
local before = call('HMGET', K.owner, 'format', 'name')
if before[1] and before[1] ~= args.format then return {format = before[1]} end
if not before[2] then
  call('HSET', K.owner, 'id', args.id, 'name', args.name, 'group', args.group, 'format', args.format)
end
return {format = args.format, meta = ensureGroup(args.newEpoch)}
