// The pending list, as an operator sees and mends it.
import { ENTRY, HISTORY, REQUEUE, STREAM } from "./entries.ts";
import { ALIVE_MS } from "./health.ts";
import { type Cursor, list, lua, type Page, pages, type Queue, script } from "./script.ts";

export interface PendingFilter {
  minIdleMs: number;
  /** A consumer's name, or how it begins up to a dash. */
  consumer?: string | undefined;
  /** Entry IDs or image IDs. */
  ids?: string[] | undefined;
}

export interface PendingEntry {
  id: string;
  image_id?: string;
  consumer: string;
  idleMs: number;
  deliveries: number;
  retries: number;
  reason?: string;
  /** Set if its worker set it down: how long until another may try. */
  dueInMs?: number;
  /** Someone deleted the entry without acknowledging it. */
  isBodiless: boolean;
}

/** Defines `matching`. Its cursor also holds the last ID at the start, so that a busy queue has an end. */
const MATCHING = lua(
  [ENTRY],
  `
  local function matching(visit)
    if not groupInfo() then return {items = {}} end
    local from, to = (A.cursor or ''):match('(%S+) (%S+)')
    to = to or tableOf(call('XINFO', 'STREAM', K.stream))['last-generated-id']
    local page, items, isNamed = call('XPENDING', K.stream, A.group, from and '(' .. from or '-', to, 500), {}, {}
    for _, id in ipairs(A.ids or {}) do isNamed[id] = true end
    for _, pending in ipairs(page) do
      local id, owner = pending[1], pending[2]
      if pending[3] >= A.minIdleMs and (not A.consumer or (owner .. '-'):sub(1, #A.consumer + 1) == A.consumer .. '-') then
        local body, state = bodyOf(id), stateOf(id)
        local fields = fieldsOf(body or {})
        if not A.ids or isNamed[id] or isNamed[fields.image_id or id] then
          items[#items + 1] = {
            id = id, image_id = fields.image_id, consumer = owner, idleMs = pending[3], deliveries = pending[4],
            retries = state.retries or 0, reason = state.reason, isBodiless = not body,
            dueInMs = isSetDown(owner, state) and dueIn(state) or nil,
          }
          if visit then visit(items[#items], body) end
        end
      end
    end
    return {items = items, next = #page == 500 and page[500][1] .. ' ' .. to or nil}
  end`,
);

const pendingPage = script<PendingFilter & Cursor, Page<PendingEntry>>([MATCHING], "return matching()");

const reclaimPage = script<PendingFilter & Cursor, Page<PendingEntry>>(
  [MATCHING, REQUEUE, HISTORY],
  `
  return matching(function(item, body)
    if not body then return remove(item.id) end
    requeue(item.id, body)
    remember(item.image_id, {
      event = 'reclaimed', from = item.consumer, entry_id = item.id, retry_count = item.retries,
      heldAt = not item.dueInMs and now - item.idleMs or nil,
    })
  end)`,
);

export const pendingEntries = (queue: Queue, filter: PendingFilter) =>
  pages((cursor) => pendingPage(queue, { ...filter, cursor }));

export const reclaimEntries = (queue: Queue, filter: PendingFilter) =>
  pages((cursor) => reclaimPage(queue, { ...filter, cursor }));

/** Deleting a consumer discards its pending entries, so the check and the deletion are one step. */
const retire = script<{ minIdleMs: number; gone: string[]; dryRun: boolean }, string[]>(
  [STREAM],
  `
  local names, isGone = {}, {}
  for _, name in ipairs(A.gone) do isGone[name] = true end
  for _, flat in ipairs(groupInfo() and call('XINFO', 'CONSUMERS', K.stream, A.group) or {}) do
    local consumer = tableOf(flat)
    local isAlive = now - (call('HGET', K.workers, consumer.name) or 0) < ${ALIVE_MS}
    if consumer.pending == 0 and (isGone[consumer.name] or (consumer.idle >= A.minIdleMs and not isAlive)) then
      names[#names + 1] = consumer.name
      if not A.dryRun then
        call('XGROUP', 'DELCONSUMER', K.stream, A.group, consumer.name)
        call('HDEL', K.workers, consumer.name)
      end
    end
  end
  return names`,
);

export const retireConsumers = async (queue: Queue, args: Parameters<typeof retire>[1]) =>
  list(await retire(queue, args));
