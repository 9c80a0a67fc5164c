import { createHash } from "node:crypto";
import { isIP } from "node:net";
import { Redis, type RedisOptions } from "ioredis";
import { Failure, messageOf } from "../../cli/outcome.ts";

export type Argument = string | number | Buffer;

/** One link to Redis. It never sends a command twice, and every failure is a `RedisFault`. */
export interface Connection {
  /** For messages and reports. Holds no password. */
  readonly label: string;
  /** Whether keys with different hash tags must go in separate commands. */
  readonly isCluster: boolean;
  call<T>(command: string, ...args: Argument[]): Promise<T>;
  callBuffer(command: string, ...args: Argument[]): Promise<Buffer | null>;
  evaluate<T>(lua: string, keys: string[], args: Argument[]): Promise<T>;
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
}

/** Leaves time to report within 15 s of the last progress. */
const SILENCE_MS = 8000;

const HINTS: [RegExp, string][] = [
  [/WRONGPASS|NOAUTH/, "Check the user and password in --redis."],
  [/NOPERM/, "Allow this Redis user the keys optocam:*, {optocam:* and lock:*, and scripts."],
  [/OOM/, "Raise Redis's maxmemory. The photos wait in their folder."],
  [/WRONGTYPE/, "Another program uses this key. Choose another --stream."],
  [/MISCONF/, "Redis cannot write to its disk. Free some space there."],
];

function fault(label: string, error: unknown): RedisFault {
  const text = messageOf(error) || String((error as { code?: string }).code);
  const hint = HINTS.find(([pattern]) => pattern.test(text))?.[1];
  return new RedisFault(
    `Cannot use Redis at ${label}: ${text}`,
    hint ?? "Check that it runs and that --redis names it. Nothing is lost.",
    (error as Error).name === "ReplyError" ? text : undefined,
  );
}

function parseAddress(address: string): { label: string; options: RedisOptions } {
  if (/^\.{0,2}\//.test(address)) return { label: address, options: { path: address } };
  const url = URL.canParse(address) ? new URL(address) : undefined;
  const database = /^\/?(\d*)$/.exec(url?.pathname ?? "")?.[1];
  if (
    !url?.hostname ||
    !/^rediss?:$/.test(url.protocol) ||
    database === undefined ||
    url.search ||
    url.hash
  ) {
    // The address is not shown, since a password in a broken one cannot be found and hidden.
    throw new Failure("invalid", "--redis is not an address that optocam knows.", {
      hint: "Give redis://[user:password@]host[:port][/db], rediss://… or a socket's path. Percent-encode the password.",
    });
  }
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const options: RedisOptions = {
    host,
    port: Number(url.port || 6379),
    db: Number(database),
    username: decodeURIComponent(url.username),
    password: decodeURIComponent(url.password),
    ...(url.protocol === "rediss:" && { tls: isIP(host) ? {} : { servername: host } }),
  };
  return { label: `${url.protocol}//${url.host}${url.pathname}`, options };
}

export async function connect(address: string): Promise<Connection> {
  const { label, options } = parseAddress(address);
  const client = new Redis({
    ...options,
    protocol: 2,
    lazyConnect: true,
    disableClientInfo: true,
    enableOfflineQueue: false,
    // A resent XADD makes two entries. The caller starts again from the folder instead.
    autoResendUnfulfilledCommands: false,
    retryStrategy: null,
    maxRetriesPerRequest: 0,
    connectTimeout: SILENCE_MS,
    socketTimeout: SILENCE_MS,
    maxLoadingRetryTime: 100,
    disconnectTimeout: 0,
  });
  // The cause of a closed connection, and a refused SELECT, arrive only as events.
  let cause: unknown;
  client.on("error", (error) => {
    cause ??= error;
  });
  const explain = (error: Error): never => {
    throw fault(label, error.name === "ReplyError" ? error : (cause ?? error));
  };
  const loading = setTimeout(() => {
    cause ??= new Error(`no answer within ${SILENCE_MS / 1000} s`);
    client.disconnect();
  }, SILENCE_MS);
  await client.connect().catch((error) => {
    cause ??= error;
  });
  clearTimeout(loading);
  if (cause) {
    client.disconnect();
    throw fault(label, cause);
  }

  const scripts = new Map<string, string>();
  return {
    label,
    isCluster: false,
    call: <T>(command: string, ...args: Argument[]) =>
      client.call(command, args).catch(explain) as Promise<T>,
    callBuffer: (command, ...args) =>
      client.callBuffer(command, args).catch(explain) as Promise<Buffer | null>,
    evaluate<T>(lua: string, keys: string[], args: Argument[]) {
      const send = (command: string, script: string) =>
        client.call(command, [script, keys.length, ...keys, ...args]) as Promise<T>;
      const sha = scripts.get(lua);
      if (sha) {
        return send("evalsha", sha)
          .catch((error) => (/^NOSCRIPT/.test(error.message) ? send("eval", lua) : Promise.reject(error)))
          .catch(explain);
      }
      scripts.set(lua, createHash("sha1").update(lua).digest("hex"));
      return send("eval", lua).catch(explain);
    },
    close: () => client.disconnect(),
  };
}
