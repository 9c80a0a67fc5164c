-- Redis runs Lua 5.1. src/optocam/queue/script.ts and lua/prelude.lua define the other names.
std = 'lua51'
read_globals = {
  redis = {fields = {'call', 'pcall', 'error_reply', 'set_repl', 'REPL_ALL', 'REPL_REPLICA'}},
  cjson = {fields = {'encode', 'decode'}},
}

-- As in src/optocam/queue/keys.ts.
local keys = {
  'fleet', 'cameras', 'assignedId', 'owner',
  'stream', 'meta', 'entries', 'queued', 'fresh', 'versions', 'index', 'stores', 'files',
  'objects', 'pages', 'pause', 'manifest', 'unwritten',
  'dead', 'excluded', 'unsent', 'announcing', 'history', 'workers', 'stats',
  'minutes', 'cache', 'staging', 'cacheSizes', 'cacheExpiry', 'cacheOrder', 'scratch',
}
local prelude = {'args', 'call', 'now', 'decode', K = {fields = keys}}

files['**/lua/*.lua'] = {read_globals = prelude}
files['**/lua/shared/*.lua'] = {read_globals = prelude}
files['**/lua/prelude.lua'] = {read_globals = {'ARGV'}}
files['**/lua/standalone/*.lua'] = {read_globals = {'KEYS', 'ARGV'}}
