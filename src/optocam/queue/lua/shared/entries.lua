-- Reads an entry's fields, which any program may have written, and the state that we keep beside it.
local parseRecord = require('parse-record')
local stream = require('stream')
local tables = require('tables')

local FIELDS = {
  'image_id', 'path', 'timestamp', 'camera', 'version', 'size', 'fingerprint', 'folder', 'cache_ms', 'again',
}
-- As in entries.ts.
local LONGEST_FIELD = 4096
-- Photos younger than this go in the fast lane.
local FRESH_MS = 10 * 60 * 1000
local isField = tables.setOf(FIELDS)
local STATE = {optional = {
  version = 'number', retries = 'number', reason = 'string', since = 'number', failedAlone = 'boolean',
  at = 'number', due = 'number', by = 'string', folder = 'string', gaveWay = 'boolean',
  cutOffs = {
    required = {count = 'number', withoutGain = 'number', sentBytes = 'number', size = 'number'},
    optional = {resumedAt = 'number'},
  },
}}

local entries = {}

function entries.freshAfter() return now - FRESH_MS end

-- A whole number of up to 12 digits, or else nil or false.
function entries.parseCount(text) return text and #text <= 12 and text:match('^%d+$') and tonumber(text) end

-- Fields are cut just past their limit, so that an overlong one still shows as such.
function entries.fieldsOf(body)
  local fields = {}
  for i = 1, #body, 2 do
    local name, value = body[i], body[i + 1]
    if isField[name] then fields[name] = #value > LONGEST_FIELD and value:sub(1, LONGEST_FIELD + 1) or value end
  end
  return fields
end

function entries.toBody(fields)
  local body = {}
  for _, name in ipairs(FIELDS) do
    if fields[name] then
      body[#body + 1] = name
      body[#body + 1] = fields[name]
    end
  end
  return body
end

-- Other programs write `timestamp` in seconds or in milliseconds.
function entries.takenAt(id, fields)
  local time = tonumber(fields.timestamp or '')
  if not (time and time >= 0) then return stream.timeOf(id) end
  return math.min(time < 1e11 and time * 1000 or time, now)
end

-- Whatever is malformed counts as unset, so the entry is still listed and worked on.
function entries.stateOf(id) return parseRecord(call('HGET', K.entries, id), STATE) or {} end

-- A worker defers an entry by giving it a due time. That no longer holds once another consumer has claimed it.
function entries.isDeferred(owner, state) return state.due ~= nil and state.by == owner end

-- If the clock has been set back since the entry was deferred, it is due: the wait would grow by the whole jump.
function entries.dueIn(state) return now < (state.at or 0) and 0 or math.max(state.due - now, 0) end

-- Gives a StreamEntry.
function entries.describe(id, body, state)
  local fields = entries.fieldsOf(body)
  local takenAt, retries = entries.takenAt(id, fields), state.retries or 0
  return {
    id = id, fields = fields, version = entries.parseCount(fields.version) or state.version or 0,
    retries = retries, reason = state.reason, failedAlone = state.failedAlone, cutOffs = state.cutOffs,
    -- `since` is set when a pending entry is queued again.
    mayBeStored = (state.reason or state.since) and true,
    takenAt = takenAt, isFresh = takenAt > entries.freshAfter() and retries == 0 and not state.cutOffs,
  }
end

return entries
