// Finds out whether a sync could use this Redis, by running each of its commands on a scratch key.

import { lock, unlock } from "./locks.ts";
import tryCommandsLua from "./lua/try-commands.lua";
import { RedisFault } from "./redis/connection.ts";
import { type Queue, script } from "./script.ts";

/** `$` stands for the key. Each group leaves it with another type, so it is removed in between. */
const COMMANDS = [
  ["SET $ 1", "GET $", "APPEND $ 1", "STRLEN $", "PEXPIRE $ 1000", "PTTL $", "EXISTS $", "UNLINK $"],
  ["HSET $ a 1", "HSETNX $ b 1", "HINCRBY $ a 1", "HINCRBYFLOAT $ a 1", "HGET $ a", "HMGET $ a"],
  ["HGETALL $", "HKEYS $", "HVALS $", "HLEN $", "HEXISTS $ a", "HSCAN $ 0", "HDEL $ a"],
  ["SADD $ a", "SCARD $", "SRANDMEMBER $", "SREM $ a"],
  ["ZADD $ 1 a", "ZSCORE $ a", "ZRANGE $ 0 0", "ZRANGEBYSCORE $ 0 1", "ZREVRANGEBYSCORE $ 1 0"],
  ["ZREM $ a", "ZREMRANGEBYSCORE $ 0 1"],
  [
    ...["XGROUP CREATE $ g 0 MKSTREAM", "XADD $ 1-1 a 1", "XLEN $", "XRANGE $ - +"],
    ...[
      "XREADGROUP GROUP g c STREAMS $ >",
      "XPENDING $ g",
      "XCLAIM $ g c 0 1-1",
      "XACK $ g 1-1",
      "XDEL $ 1-1",
    ],
    ...["XINFO STREAM $", "XINFO GROUPS $", "XINFO CONSUMERS $ g", "XGROUP SETID $ g 0"],
    "XGROUP DELCONSUMER $ g c",
  ],
].map((group) => group.map((command) => command.split(" ")));

/** Gives the first command that Redis refuses. The script is atomic, so nobody sees the key. */
const tryCommands = script<{ groups: string[][][] }, { name: string; error: string } | false>(tryCommandsLua);

/** Throws a `RedisFault` unless Redis takes all that a sync would send for `imageId`. Leaves nothing behind. */
export async function checkPermissions(queue: Queue, imageId: string): Promise<void> {
  const { redis } = queue;
  // The lock finds a Redis that is out of memory. The script would not: Redis allows any write after its first DEL.
  await lock(queue, [imageId], "doctor", () => false);
  await unlock(queue, [imageId], "doctor");
  // A sync sends EVALSHA, and EVAL whenever Redis has restarted.
  await redis.call("EVAL", "return 1", 0);
  const refused = await tryCommands(queue, { groups: COMMANDS });
  if (refused) throw RedisFault.fromReply(redis.label, `${refused.name} is refused: ${refused.error}`);
}
