// `lock:<image_id>` keys. They share no hash tag with the stream, so they have scripts of their own.

import { lockKey } from "./keys.ts";
import acquireLocksLua from "./lua/standalone/acquire-locks.lua";
import breakLocksLua from "./lua/standalone/break-locks.lua";
import lockTimesLua from "./lua/standalone/lock-times.lua";
import releaseLocksLua from "./lua/standalone/release-locks.lua";
import type { RedisArgument } from "./redis/connection.ts";
import { type Queue, withoutComments } from "./script.ts";

const LOCK_MS = 30_000;

/** Another program's entry may have any image ID, so a camera that is kept to its own locks puts that among them. */
const inScope = (imageId: string, scope = "") =>
  imageId.startsWith(scope) ? imageId : `${scope}.other/${imageId}`;

async function runOnLocks(
  { redis, lockScope }: Queue,
  lua: string,
  imageIds: string[],
  args: RedisArgument[],
): Promise<string[]> {
  const keys = imageIds.map((imageId) => lockKey(inScope(imageId, lockScope)));
  const batches = redis.isCluster || keys.length === 0 ? keys.map((key) => [key]) : [keys];
  return (
    await Promise.all(batches.map((batch) => redis.evaluate<string[]>(withoutComments(lua), batch, args)))
  ).flat();
}

/** Takes or renews locks. For each, gives "" if it is ours and otherwise its holder's token. */
export async function lock(
  queue: Queue,
  imageIds: string[],
  token: string,
  isGone: (token: string) => boolean,
): Promise<string[]> {
  const holders = await runOnLocks(queue, acquireLocksLua, imageIds, [token, token, LOCK_MS]);
  for (const holder of new Set(holders)) {
    if (!holder || !isGone(holder)) continue;
    const places = holders.flatMap((other, index) => (other === holder ? [index] : []));
    const theirs = imageIds.filter((_, index) => holders[index] === holder);
    const after = await runOnLocks(queue, acquireLocksLua, theirs, [token, holder, LOCK_MS]);
    for (const [index, place] of places.entries()) holders[place] = after[index] ?? holder;
  }
  return holders;
}

export async function unlock(queue: Queue, imageIds: string[], token: string): Promise<void> {
  await runOnLocks(queue, releaseLocksLua, imageIds, [token]);
}

/** How long each lock has left in milliseconds: -2 if it is free, -1 if it never expires. */
export const lockTimes = async (queue: Queue, imageIds: string[]) =>
  (await runOnLocks(queue, lockTimesLua, imageIds, [])).map(Number);

/** For an operator only: a worker never removes a lock that is not its own. */
export async function breakLocks(queue: Queue, imageIds: string[]): Promise<void> {
  await runOnLocks(queue, breakLocksLua, imageIds, []);
}
