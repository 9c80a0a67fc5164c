-- Gives a camera its stream. The first keeps the plain name, and its stream is opened here to save a round trip.
-- Each other one gets a name of its own, which spreads the cameras over a cluster's slots.
--
-- Keys: fleet cameras owner stream meta entries queued fresh
-- Arguments:
--   id, name  the camera
--   format    the layout of the keys that this release uses
--   newEpoch  a random ID, used if the stream has to be created
-- Result: {format, stream, meta}. Only `format` if that is another; `meta` only for the first camera.
local ensureGroup = require('ensure-group')

local format = call('HGET', K.fleet, 'format')
if format and format ~= args.format then return {format = format} end
local before = call('HGET', K.cameras, args.id)
local stream = before and decode(before).stream
if not stream then
  call('HSETNX', K.fleet, 'format', args.format)
  -- A camera with rules of its own may be back on the plain stream after Redis has lost this list.
  if call('EXISTS', K.owner) == 0 or redis.pcall('HGET', K.owner, 'id') == args.id then
    call('HSETNX', K.fleet, 'first', args.id)
  end
  stream = call('HGET', K.fleet, 'first') == args.id and K.stream or K.stream .. ':' .. args.id
end
local after = cjson.encode({id = args.id, name = args.name, stream = stream, group = args.group})
if after ~= before then call('HSET', K.cameras, args.id, after) end
return {stream = stream, format = args.format, meta = stream == K.stream and ensureGroup(args.newEpoch) or nil}
