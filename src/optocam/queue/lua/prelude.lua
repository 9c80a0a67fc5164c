-- script.ts puts this in front of every script, after `K`: the keys that the script's header declares.
-- luacheck: ignore 211 (the scripts use these variables)

-- The script's arguments, with the queue's `group` and `epoch`.
local args = cjson.decode(ARGV[1])
local call = redis.call
local clock = call('TIME')
-- Redis's clock, in milliseconds.
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
-- Gives nil for the `false` with which Redis answers a missing field.
local function decode(json) return json and cjson.decode(json) or nil end
