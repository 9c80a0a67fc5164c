import { ADD, type EntryFields, HASH_PAGE, HISTORY } from "./entries.ts";
import { type Cursor, list, type Page, pages, type Queue, script } from "./script.ts";

export interface DeadLetter {
  image_id: string;
  entry_id: string;
  reason: string;
  retry_count: number;
  consumer: string;
  died_at: number;
  fields: EntryFields;
}

const page = script<Cursor, Page<DeadLetter>>([HASH_PAGE], "return hashPage(K.dead)");

export const deadLetters = (queue: Queue) => pages((cursor) => page(queue, { cursor }));

const some = script<{ imageIds: string[] }, DeadLetter[]>(
  [],
  `
  local letters = {}
  for _, imageId in ipairs(A.imageIds) do letters[#letters + 1] = decode(call('HGET', K.dead, imageId)) end
  return letters`,
);

export const findDeadLetters = async (queue: Queue, imageIds: string[]) =>
  list(await some(queue, { imageIds }));

/** A retried letter goes back in line with its retries unused. A dropped one stays shunned. */
const resolve = script<{ imageIds: string[]; action: "retried" | "dropped" }, DeadLetter[]>(
  [ADD, HISTORY],
  `
  local letters = {}
  for _, imageId in ipairs(A.imageIds) do
    local letter = decode(call('HGET', K.dead, imageId))
    if letter then
      if A.action == 'retried' then
        letter.fields.image_id = letter.fields.image_id or ''
        add(flatten(letter.fields), letter.fields)
        if letter.path then call('HDEL', K.excluded, letter.path) end
      end
      call('HDEL', K.dead, imageId)
      call('SREM', K.unsent, imageId)
      remember(imageId, {event = A.action})
      letters[#letters + 1] = letter
    end
  end
  return letters`,
);

export const resolveDeadLetters = async (queue: Queue, imageIds: string[], action: "retried" | "dropped") =>
  list(await resolve(queue, { imageIds, action }));

/** Lends the announcing of one letter to the caller for a while, so that several workers post it once. */
export const leaseNotification = script<{ leaseMs: number }, DeadLetter | false>(
  [],
  `
  while call('SCARD', K.unsent) > 0 and call('EXISTS', K.announcing) == 0 do
    local imageId = call('SRANDMEMBER', K.unsent)
    local letter = decode(call('HGET', K.dead, imageId))
    if letter then
      call('SET', K.announcing, imageId, 'PX', A.leaseMs)
      return letter
    end
    call('SREM', K.unsent, imageId)
  end`,
);

export const endNotification = script<{ imageId: string; isSent: boolean }, false>(
  [],
  `
  if A.isSent then call('SREM', K.unsent, A.imageId) end
  call('DEL', K.announcing)`,
);
