local entries = require('entries')
local stream = require('stream')
local tables = require('tables')

local function hasOwner(owner)
  return not args.consumer or (owner .. '-'):sub(1, #args.consumer + 1) == args.consumer .. '-'
end

-- Gives a page of the PendingEntry that match the script's arguments, and calls `visit` with each and its body.
-- The cursor also holds the stream's last ID at the first page, so that the list of a busy queue has an end.
return function(visit)
  if not stream.groupInfo() then return {items = {}} end
  local from, to = (args.cursor or ''):match('(%S+) (%S+)')
  to = to or tables.fromFlat(call('XINFO', 'STREAM', K.stream))['last-generated-id']
  local page = call('XPENDING', K.stream, args.group, stream.startAfter(from), to, 500)
  local items, isNamed = {}, tables.setOf(args.ids or {})
  for _, pending in ipairs(page) do
    local id, owner, idleMs, deliveries = unpack(pending)
    if idleMs >= args.minIdleMs and hasOwner(owner) then
      local body, state = stream.bodyOf(id), entries.stateOf(id)
      local fields = entries.fieldsOf(body or {})
      if not args.ids or isNamed[id] or isNamed[fields.image_id or id] then
        items[#items + 1] = {
          id = id, image_id = fields.image_id, consumer = owner, idleMs = idleMs, deliveries = deliveries,
          retries = state.retries or 0, reason = state.reason, cutOffs = state.cutOffs, isDeleted = not body,
          dueInMs = entries.isDeferred(owner, state) and entries.dueIn(state) or nil,
        }
        if visit then visit(items[#items], body) end
      end
    end
  end
  return {items = items, next = #page == 500 and page[500][1] .. ' ' .. to or nil}
end
