import { createHash } from "node:crypto";
import { Failure, messageOf } from "../../../core/failure.ts";
import { parseAddress } from "./address.ts";
import { hintFor, isReply } from "./errors.ts";

export type RedisArgument = string | number | Buffer;

/** One link to Redis. It never sends a command twice, and every failure is a `RedisFault`. */
export interface RedisConnection {
  /** For messages and reports. Holds no password. */
  readonly label: string;
  /** Whether keys with different hash tags must go in separate commands. */
  readonly isCluster: boolean;
  call<T>(command: string, ...args: RedisArgument[]): Promise<T>;
  callBuffer<T = Buffer | null>(command: string, ...args: RedisArgument[]): Promise<T>;
  evaluate<T>(lua: string, keys: string[], args: RedisArgument[]): Promise<T>;
  /** The keys that match a glob, on every primary of a cluster. */
  findKeys(pattern: string): Promise<string[]>;
  /** Lets Redis stay silent for `ms` longer than usual, until this is called with 0. */
  allowSilence(ms: number): void;
  close(): void;
}

/** Redis is away or refuses. A command that failed this way may still have been carried out. */
export class RedisFault extends Failure {
  constructor(
    message: string,
    hint: string,
    /** The error that Redis itself answered with, if it answered. */
    readonly reply?: string,
  ) {
    super("unreachable", message, { hint });
  }

  /** Whether Redis answered with an error, so that the connection still works. */
  static isRefusal(error: unknown): error is RedisFault {
    return error instanceof RedisFault && error.reply !== undefined;
  }

  static fromReply(label: string, reply: string): RedisFault {
    // Which of our scripts met the error is of no use to the reader.
    const text = reply.replace(/ script: [0-9a-f]{40}, on @user_script:\d+\.$/, "");
    const hint = hintFor(text) ?? "Redis runs, but refuses. Its log may say more. Nothing is lost.";
    return new RedisFault(`Cannot use Redis at ${label}: ${text}`, hint, reply);
  }
}

/** Redis works, but a key holds something that optocam did not put there. */
export const isBadData = (error: unknown): error is RedisFault =>
  error instanceof RedisFault &&
  /WRONGTYPE|user_script:\d+: (?!.*(ACL failure|user executing the script))/.test(error.reply ?? "");

function fault(label: string, error: unknown): RedisFault {
  const text = messageOf(error) || String((error as { code?: string }).code);
  if (isReply(error)) return RedisFault.fromReply(label, text);
  const hint = hintFor(text) ?? "Check that it runs and that --redis names it. Nothing is lost.";
  return new RedisFault(`Cannot use Redis at ${label}: ${text}`, hint);
}

export async function connect(text: string): Promise<RedisConnection> {
  const address = parseAddress(text);
  const { label } = address;
  // Loading ioredis is much of a sync's start-up, so it comes after the sync has lowered its priority.
  const { connectClient, primariesOf, SILENCE_MS, setSilenceLimit } = await import("./connect.ts");
  const { client, cause } = await connectClient(address).catch((error) =>
    Promise.reject(fault(label, error)),
  );
  const unanswered = new Set<Promise<unknown>>();
  let allowedMs = 0;
  let overdue: NodeJS.Timeout | undefined;
  let timedOut: Error | undefined;
  function answerTo<T>(command: Promise<unknown>): Promise<T> {
    unanswered.add(command);
    return (command as Promise<T>)
      .catch((error) => Promise.reject(fault(label, isReply(error) ? error : (timedOut ?? cause() ?? error))))
      .finally(() => unanswered.delete(command));
  }
  function allowSilence(ms: number): void {
    if (ms === allowedMs) return;
    allowedMs = ms;
    setSilenceLimit(client, SILENCE_MS + ms);
    clearTimeout(overdue);
    const [oldest] = unanswered;
    if (ms > 0 || !oldest) return;
    // ioredis still waits for that command by the longer limit.
    overdue = setTimeout(() => {
      if (!unanswered.has(oldest)) return;
      timedOut = new Error(`no answer within ${SILENCE_MS / 1000} s`);
      client.disconnect();
    }, SILENCE_MS).unref();
  }
  const shaOfScript = new Map<string, string>();
  return {
    label,
    isCluster: address.kind === "cluster",
    call: <T>(command: string, ...args: RedisArgument[]) => answerTo<T>(client.call(command, args)),
    callBuffer: <T>(command: string, ...args: RedisArgument[]) =>
      answerTo<T>(client.callBuffer(command, args)),
    evaluate<T>(lua: string, keys: string[], args: RedisArgument[]) {
      const send = (command: string, script: string) =>
        client.call(command, [script, keys.length, ...keys, ...args]) as Promise<T>;
      const sha = shaOfScript.get(lua) ?? createHash("sha1").update(lua).digest("hex");
      shaOfScript.set(lua, sha);
      return answerTo<T>(
        send("evalsha", sha).catch((error) => {
          if (!/^NOSCRIPT/.test(error.message)) throw error;
          return send("eval", lua);
        }),
      );
    },
    async findKeys(pattern) {
      const found = new Set<string>();
      for (const node of primariesOf(client)) {
        let cursor = "0";
        do {
          const page = await answerTo<[string, string[]]>(
            node.scan(cursor, "MATCH", pattern, "COUNT", 10_000),
          );
          for (const key of page[1]) found.add(key);
          cursor = page[0];
        } while (cursor !== "0");
      }
      return [...found];
    },
    allowSilence,
    close: () => client.disconnect(),
  };
}
