-- Read-only. Tells whether a camera may use a stream. Redis refuses the script if its user may not.
--
-- Keys: owner meta
-- Arguments:
--   id       the camera
--   isPlain  whether this is the first camera's stream
-- Result: true or false
local isOwnStream = require('is-own-stream')

return isOwnStream()
