-- Read-only. Counts the backlog entry by entry: XINFO's `lag` is wrong after any XDEL, and other programs leave
-- acknowledged entries in the stream.
--
-- Keys: stream entries
-- Arguments:
--   cursor            `next` of the page before
--   stuckMs           how long a pending entry may be idle
--   unreadablePrefix  how the reason begins when a file could not be read
-- Result: a page with one Backlog, for up to 1,000 entries
local entries = require('entries')
local stream = require('stream')
local tables = require('tables')

local sum = {photos = 0, bytes = 0, pending = 0, stuck = 0, unreadable = 0, oldestMs = 0}
local last = stream.lastDelivered()
local page, pendingById = call('XRANGE', K.stream, stream.startAfter(args.cursor), '+', 'COUNT', 1000), {}
if #page > 0 and stream.groupInfo() then
  for _, pending in ipairs(call('XPENDING', K.stream, args.group, page[1][1], page[#page][1], 1e9)) do
    pendingById[pending[1]] = {owner = pending[2], idleMs = pending[3]}
  end
end
for _, item in ipairs(page) do
  local id, pending = item[1], pendingById[item[1]]
  if pending or stream.isAfter(id, last) then
    local state = entries.stateOf(id)
    sum.photos = sum.photos + 1
    sum.bytes = sum.bytes + (entries.parseCount(tables.fromFlat(item[2]).size) or 0)
    sum.oldestMs = math.max(sum.oldestMs, now - (state.since or stream.timeOf(id)))
    if (state.reason or ''):find(args.unreadablePrefix, 1, true) == 1 then sum.unreadable = sum.unreadable + 1 end
    if pending then sum.pending = sum.pending + 1 end
    if pending and pending.idleMs >= args.stuckMs and not entries.isDeferred(pending.owner, state) then
      sum.stuck, sum.oldestMs = sum.stuck + 1, math.max(sum.oldestMs, pending.idleMs)
    end
  end
end
return {items = {sum}, next = #page == 1000 and page[1000][1] or nil}
