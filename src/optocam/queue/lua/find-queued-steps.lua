-- Read-only. Tells how far one image's entries have come, for those that are still in the stream.
--
-- Keys: stream entries
-- Arguments:
--   imageId
--   cursor  `next` of the page before
-- Result: a page of Step
local entries = require('entries')
local stream = require('stream')
local tables = require('tables')

local page, steps = call('XRANGE', K.stream, stream.startAfter(args.cursor), '+', 'COUNT', 1000), {}
local hasGroup, last = stream.groupInfo() ~= nil, stream.lastDelivered()
for _, item in ipairs(page) do
  local id = item[1]
  if tables.fromFlat(item[2]).image_id == args.imageId then
    local state, pending = entries.stateOf(id), hasGroup and call('XPENDING', K.stream, args.group, id, id, 1)[1]
    steps[#steps + 1] = {at = stream.timeOf(id), event = 'queued', entry_id = id}
    if pending and not entries.isDeferred(pending[2], state) then
      local owner, idleMs = pending[2], pending[3]
      steps[#steps + 1] = {at = now - idleMs, event = 'claimed', consumer = owner, retry_count = state.retries or 0}
    elseif not pending and not stream.isAfter(id, last) then
      steps[#steps + 1] = {at = now, event = 'acknowledged', reason = 'by another program, at an unknown time'}
    end
  end
end
return {items = steps, next = #page == 1000 and page[1000][1] or nil}
