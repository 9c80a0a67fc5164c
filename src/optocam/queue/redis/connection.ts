import { createHash } from "node:crypto";
import { Failure, messageOf } from "../../../core/failure.ts";
import { parseAddress } from "./address.ts";
import { connectClient, isReply, primariesOf, SILENCE_MS, setSilenceLimit } from "./connect.ts";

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

const HINTS: [RegExp, string][] = [
  [
    /Sentinel says (WRONGPASS|NOAUTH|NOPERM)/,
    "Set OPTOCAM_SENTINEL_PASSWORD, and OPTOCAM_SENTINEL_USER if it has users.",
  ],
  [/Sentinels watch no/, "End --redis with the name from the 'sentinel monitor' line."],
  [/WRONGPASS|NOAUTH/, "Check the user and password in --redis, or in OPTOCAM_REDIS_PASSWORD."],
  [/^MOVED|CROSSSLOT/, "This is a cluster. Begin --redis with redis+cluster://"],
  [/cluster support disabled/, "This is no cluster. Begin --redis with redis://"],
  [/unknown command .(eval|hget)/i, "If this is a Sentinel, give redis+sentinel://host:port/name"],
  [/READONLY|MASTERDOWN/, "This is a replica. Name the primary, or its Sentinels with redis+sentinel://"],
  [
    /CLUSTERDOWN|its primary|no longer the primary/,
    "A failover may be under way. Nothing is lost; try again.",
  ],
  [
    /certificate required|bad certificate|unknown ca/,
    "Set OPTOCAM_REDIS_CERT and OPTOCAM_REDIS_KEY to a client certificate that Redis accepts.",
  ],
  [/not yet valid|has expired/, "Check the certificate's dates, and this machine's clock."],
  [/altnames/, "Reach Redis by a name that its certificate lists."],
  [/certificate/, "If Redis has a certificate of your own, set OPTOCAM_REDIS_CA to its CA's file."],
  [
    /ECONNRESET|EPIPE/,
    "Check that it runs. If it wants TLS, write rediss://, with any client certificate in OPTOCAM_REDIS_CERT. Nothing is lost.",
  ],
  [
    // Redis 6.2 and 7.0 word a denial inside a script in one way, and later versions in another.
    /NOPERM|ACL failure|user executing the script/,
    "Give this Redis user the rules that 'optocam camera acl' prints for this camera, or for every camera and command: ~optocam:* ~{optocam:* ~lock:* +@all -@admin -@dangerous +info +cluster|slots",
  ],
  [
    /NOREPLICAS/,
    "Redis takes no writes until more replicas are in step. Bring them back, or lower min-replicas-to-write.",
  ],
  [
    /NOGROUP/,
    "The queue was flushed or evicted. If that recurs, set 'maxmemory-policy noeviction'. No photo is lost.",
  ],
  [/^BUSY /, "Another program's script holds Redis up. Wait, or end it with SCRIPT KILL."],
  [/^LOADING/, "Redis is still loading its data. Try again."],
  [/max number of clients/, "Raise Redis's maxclients."],
  [/DB index is out of range/, "End --redis with a lower database number."],
  [/protected mode/, "Give Redis a password, so that it accepts other machines."],
  [/OOM/, "Raise Redis's maxmemory. The photos wait in their folder."],
  [/WRONGTYPE/, "Another program uses this key. Choose another --stream."],
  [/MISCONF/, "Redis cannot write to its disk. Free some space there."],
];

const hintFor = (text: string) => HINTS.find(([pattern]) => pattern.test(text))?.[1];

function fault(label: string, error: unknown): RedisFault {
  const text = messageOf(error) || String((error as { code?: string }).code);
  if (isReply(error)) return RedisFault.fromReply(label, text);
  const hint = hintFor(text) ?? "Check that it runs and that --redis names it. Nothing is lost.";
  return new RedisFault(`Cannot use Redis at ${label}: ${text}`, hint);
}

export async function connect(text: string): Promise<RedisConnection> {
  const address = parseAddress(text);
  const { label } = address;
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
