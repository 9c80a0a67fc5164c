// Copies of stored photos in Redis, for previews. Only what the index calls current is ever cached.
import { randomBytes } from "node:crypto";
import { cacheKey, keyOf } from "./keys.ts";
import { lua, type Queue, script } from "./script.ts";

/** Small enough that a slow link never leaves a command unanswered for long. */
const PIECE_BYTES = 128 * 1024;
const STAGING_MS = 60_000;

/** Defines `uncache`. The photos' keys share the stream's hash tag, and so its node. */
export const CACHE = lua(
  [],
  `
  local function cacheKey(imageId) return K.cache .. ':' .. imageId end
  local function uncache(imageId)
    local size = call('HGET', K.cacheSizes, imageId)
    if not size then return end
    call('DEL', cacheKey(imageId))
    call('HDEL', K.cacheSizes, imageId)
    call('ZREM', K.cacheExpiry, imageId)
    call('HINCRBY', K.meta, 'cache_bytes', 0 - size)
  end`,
);

export interface CacheSettings {
  ttlMs: number;
  budgetBytes: number;
}

interface Copy extends CacheSettings {
  imageId: string;
  sha256: string;
  size: number;
}

const ROOM = lua(
  [CACHE],
  `
  local function isCurrent()
    local current = decode(call('HGET', K.index, A.imageId))
    return current ~= nil and current.sha256 == A.sha256 and not current.forgotten
  end
  local function evictUntil(hasRoom)
    while not hasRoom() do
      local soonest = call('ZRANGE', K.cacheExpiry, 0, 0)[1]
      if not soonest then return false end
      uncache(soonest)
    end
    return true
  end
  local function fitsBudget() return (call('HGET', K.meta, 'cache_bytes') or 0) + A.size <= A.budgetBytes end`,
);

/** Half of `maxmemory` is always left to the queue. A string that grows in pieces may take twice its size. */
const makeRoom = script<Copy, boolean>(
  [ROOM],
  `
  if not isCurrent() or A.size > A.budgetBytes then return false end
  for _, imageId in ipairs(call('ZRANGEBYSCORE', K.cacheExpiry, '-inf', now)) do uncache(imageId) end
  return evictUntil(function()
    local memory = redis.pcall('INFO', 'memory')
    local limit = type(memory) == 'string' and tonumber(memory:match('\\nmaxmemory:(%d+)')) or 0
    return fitsBudget() and (limit == 0 or memory:match('used_memory:(%d+)') + 2 * A.size <= limit / 2)
  end)`,
);

/** The version is compared again here, since a newer one may have been committed while this one was sent. */
const publish = script<Copy & { staging: string }, boolean>(
  [ROOM],
  `
  if not isCurrent() or call('STRLEN', A.staging) ~= A.size then
    call('DEL', A.staging)
    return false
  end
  uncache(A.imageId)
  evictUntil(fitsBudget)
  call('RENAME', A.staging, cacheKey(A.imageId))
  call('PEXPIRE', cacheKey(A.imageId), A.ttlMs)
  call('HSET', K.cacheSizes, A.imageId, A.size)
  call('ZADD', K.cacheExpiry, now + A.ttlMs, A.imageId)
  call('HINCRBY', K.meta, 'cache_bytes', A.size)
  return true`,
);

const APPEND = `redis.call('APPEND', KEYS[1], ARGV[1]) return redis.call('PEXPIRE', KEYS[1], ${STAGING_MS})`;

/** False if the photo is no longer current or there is no room for it. */
export async function cachePhoto(
  queue: Queue,
  copy: Copy,
  chunks: AsyncIterable<Buffer> | Buffer[],
): Promise<boolean> {
  if (copy.size === 0 || !(await makeRoom(queue, copy))) return false;
  const staging = `${keyOf(queue, "staging")}:${randomBytes(8).toString("hex")}`;
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; at += PIECE_BYTES) {
      await queue.redis.evaluate(APPEND, [staging], [chunk.subarray(at, at + PIECE_BYTES)]);
    }
  }
  return publish(queue, { ...copy, staging });
}

/** Undefined if the photo is not cached, or expires while it is read. The caller checks the hash. */
export async function readCached(queue: Queue, imageId: string, size: number): Promise<Buffer | undefined> {
  const pieces: Buffer[] = [];
  for (let at = 0; at < size; at += PIECE_BYTES) {
    const piece = await queue.redis.callBuffer(
      "GETRANGE",
      cacheKey(queue, imageId),
      at,
      at + PIECE_BYTES - 1,
    );
    if (!piece?.length) return undefined;
    pieces.push(piece);
  }
  return size > 0 ? Buffer.concat(pieces) : undefined;
}
