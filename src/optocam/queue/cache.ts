// Whole copies of stored photos in Redis. Only what the index calls current is ever cached.
import { randomBytes } from "node:crypto";
import { cacheKey, keyOf } from "./keys.ts";
import makeCacheRoomLua from "./lua/make-cache-room.lua";
import publishCachedLua from "./lua/publish-cached.lua";
import appendPieceLua from "./lua/standalone/append-piece.lua";
import { type Queue, script, withoutComments } from "./script.ts";

/** Small enough that a slow link never leaves a command unanswered for long. */
const PIECE_BYTES = 128 * 1024;
const STAGING_MS = 60_000;

export interface CacheSettings {
  ttlMs: number;
  budgetBytes: number;
}

export interface CacheItem extends CacheSettings {
  size: number;
  /** The oldest are evicted first. Unset for a photo that somebody asked for, which counts as new. */
  takenAt?: number | undefined;
}

interface CachedCopy {
  imageId: string;
  sha256: string;
  item: CacheItem;
}

const makeRoom = script<CachedCopy, boolean>(makeCacheRoomLua);

const publish = script<CachedCopy & { staging: string }, boolean>(publishCachedLua);

/** False if the photo is no longer current or there is no room for it. */
export async function cachePhoto(
  queue: Queue,
  copy: CachedCopy,
  chunks: AsyncIterable<Buffer> | Buffer[],
): Promise<boolean> {
  if (copy.item.size === 0 || !(await makeRoom(queue, copy))) return false;
  const staging = `${keyOf(queue, "staging")}:${randomBytes(8).toString("hex")}`;
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; at += PIECE_BYTES) {
      await queue.redis.evaluate(
        withoutComments(appendPieceLua),
        [staging],
        [chunk.subarray(at, at + PIECE_BYTES), STAGING_MS],
      );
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
