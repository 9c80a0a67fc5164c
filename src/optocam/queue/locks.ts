// `lock:<image_id>` keys. They share no hash tag with the stream, so they have scripts of their own.

import { lockKey } from "./keys.ts";
import type { RedisConnection } from "./redis/connection.ts";

const LOCK_MS = 30_000;

/** ARGV[1] is our token and ARGV[2] a dead holder's. Gives each key's other holder, or '' where it is ours. */
const ACQUIRE = `
local holders = {}
for i, key in ipairs(KEYS) do
  holders[i] = ''
  if not redis.call('SET', key, ARGV[1], 'NX', 'PX', ${LOCK_MS}) then
    local holder = redis.pcall('GET', key)
    if holder == ARGV[1] or holder == ARGV[2] then redis.call('SET', key, ARGV[1], 'PX', ${LOCK_MS})
    else holders[i] = type(holder) == 'string' and holder ~= '' and holder:sub(1, 200) or '?' end
  end
end
return holders`;

const RELEASE = `
for _, key in ipairs(KEYS) do
  if redis.pcall('GET', key) == ARGV[1] then redis.call('DEL', key) end
end
return {}`;

async function onLocks(
  redis: RedisConnection,
  lua: string,
  imageIds: string[],
  args: string[],
): Promise<string[]> {
  const keys = imageIds.map(lockKey);
  const batches = redis.isCluster || keys.length === 0 ? keys.map((key) => [key]) : [keys];
  return (await Promise.all(batches.map((batch) => redis.evaluate<string[]>(lua, batch, args)))).flat();
}

/** Takes or renews locks. For each, gives "" if it is ours and otherwise its holder's token. */
export async function lock(
  redis: RedisConnection,
  imageIds: string[],
  token: string,
  isGone: (token: string) => boolean,
): Promise<string[]> {
  const holders = await onLocks(redis, ACQUIRE, imageIds, [token, token]);
  for (const holder of new Set(holders)) {
    if (!holder || !isGone(holder)) continue;
    const places = holders.flatMap((other, index) => (other === holder ? [index] : []));
    const theirs = imageIds.filter((_, index) => holders[index] === holder);
    const after = await onLocks(redis, ACQUIRE, theirs, [token, holder]);
    for (const [index, place] of places.entries()) holders[place] = after[index] ?? holder;
  }
  return holders;
}

export async function unlock(redis: RedisConnection, imageIds: string[], token: string): Promise<void> {
  await onLocks(redis, RELEASE, imageIds, [token]);
}

const TIMES = `
local times = {}
for i, key in ipairs(KEYS) do times[i] = tostring(redis.call('PTTL', key)) end
return times`;

/** How long each lock has left in milliseconds: -2 if it is free, -1 if it never expires. */
export const lockTimes = async (redis: RedisConnection, imageIds: string[]) =>
  (await onLocks(redis, TIMES, imageIds, [])).map(Number);

/** For an operator only: a worker never removes a lock that is not its own. */
export async function breakLocks(redis: RedisConnection, imageIds: string[]): Promise<void> {
  await onLocks(redis, "redis.call('DEL', unpack(KEYS)) return {}", imageIds, []);
}
