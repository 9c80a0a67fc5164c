import { Failure } from "../../core/failure.ts";
import { connect } from "../queue/redis/connection.ts";
import type { Queue } from "../queue/script.ts";

/**
 * The first camera's stream, in the Redis that the settings name. Only `create` makes a private Redis.
 * `onNotice` is told if that has to be repaired.
 */
export async function connectQueue(
  { redis, stream, group }: { redis?: string | undefined; stream: string; group: string },
  create: boolean,
  onNotice: (text: string) => void,
): Promise<Queue> {
  if (redis === "")
    throw new Failure("invalid", "--redis is empty.", { hint: "Leave it out for a private Redis." });
  const connection = redis
    ? await connect(redis)
    : await (await import("../queue/redis/private-server.ts")).connectPrivate(create, onNotice);
  return { redis: connection, stream, group };
}
