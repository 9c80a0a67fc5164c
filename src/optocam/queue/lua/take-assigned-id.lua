-- Gives a new camera the ID that `camera acl` chose for it. Only one camera gets it, even if its card is cloned.
--
-- Keys: assignedId
-- Arguments:
--   id  the camera's ID until now
-- Result: the new ID, or false
local id = call('HGET', K.assignedId, 'id')
if not id then return false end
call('HSETNX', K.assignedId, 'taken_by', args.id)
return call('HGET', K.assignedId, 'taken_by') == args.id and id
