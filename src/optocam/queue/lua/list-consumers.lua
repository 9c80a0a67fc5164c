-- Read-only. Lists the group's consumers.
--
-- Keys: stream
-- Arguments: none
-- Result: their names
local stream = require('stream')

local names = {}
for i, consumer in ipairs(stream.consumers()) do names[i] = consumer.name end
return names
