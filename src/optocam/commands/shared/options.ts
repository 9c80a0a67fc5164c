import bytes from "bytes";
import { InvalidArgumentError } from "commander";
import type { ToolCommand } from "../../../cli/command.ts";
import type { Output } from "../../../cli/output.ts";
import { duration, wholeNumber } from "../../../cli/values.ts";
import { expandHome } from "../../../core/settings.ts";
import { connectQueue } from "../../library/connect-queue.ts";
import { DEFAULTS, RANGES } from "../../library/defaults.ts";
import { defaultFolder } from "../../local/folders.ts";
import type { FilterOptions } from "../../photos/filter.ts";
import { STORE_USAGE } from "../../stores/kinds.ts";

export { storeOf } from "../../library/options.ts";

export interface RedisOptions {
  redis?: string;
  stream: string;
  group: string;
}

export interface StoreFlags extends FilterOptions {
  to?: string;
  camera?: string;
}

export function byteSize(text: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?([kmgt]?)(?:i?b)?$/i.exec(text.trim()) ?? [];
  const size = amount && bytes.parse(`${amount}${unit}b`);
  if (size) return size;
  throw new InvalidArgumentError("Give a size in bytes such as 500k, 20M or 2G.");
}

/** An unset shell variable would otherwise start a second queue with no name. */
function name(text: string): string {
  if (text) return text;
  throw new InvalidArgumentError("Give a name.");
}

export const withRedis = (command: ToolCommand) =>
  command
    .setting(
      "--redis <address>",
      "redis://, redis+sentinel://, redis+cluster:// (rediss for TLS) or a socket's path; unset: a private redis-server",
      {
        env: "OPTOCAM_REDIS",
        parse: expandHome,
      },
    )
    .variable("OPTOCAM_REDIS_PASSWORD", "Redis's password, if --redis holds none.")
    .variable("OPTOCAM_REDIS_CA, OPTOCAM_REDIS_CERT, OPTOCAM_REDIS_KEY", "PEM files for TLS to Redis.")
    .variable("OPTOCAM_SENTINEL_USER, OPTOCAM_SENTINEL_PASSWORD", "The Sentinels' own login.")
    .setting("--stream <name>", "the first camera's stream, which the others are named after", {
      env: "OPTOCAM_STREAM",
      parse: name,
      fallback: DEFAULTS.stream,
    })
    .setting("--group <name>", "the consumer group", {
      env: "OPTOCAM_GROUP",
      parse: name,
      fallback: DEFAULTS.group,
    });

function patterns(text: string, earlier: string[] = []): string[] {
  if (text.trim()) return [...earlier, ...text.split(",").map((pattern) => pattern.trim())];
  throw new InvalidArgumentError("Give a pattern such as '*.txt' or 'rejects/'.");
}

export const withFilter = (command: ToolCommand) =>
  command
    .setting(
      "--include <patterns>",
      "also take files that match, such as '*.txt,*.csv'; patterns as in .gitignore; may be repeated",
      { env: "OPTOCAM_INCLUDE", parse: patterns },
    )
    .setting("--exclude <patterns>", "leave files and folders that match, even if --include names them", {
      env: "OPTOCAM_EXCLUDE",
      parse: patterns,
    });

export const withFolder = (command: ToolCommand) =>
  withFilter(command)
    .argument("[folder]", "the photo folder (default: OPTOCAM_DIR, else ~/photos)")
    .variable("OPTOCAM_DIR", "The photo folder.");

export const withCameraName = (command: ToolCommand) =>
  command.setting(
    "--camera <name>",
    "this camera's name in the store and in reports (default: the host name)",
    { env: "OPTOCAM_CAMERA" },
  );

export const withStore = (command: ToolCommand) =>
  command
    .setting("--to <store>", STORE_USAGE, {
      env: "OPTOCAM_TO",
      parse: expandHome,
    })
    .variable("OPTOCAM_TO_PASSWORD", "The WebDAV or SFTP password, or the passphrase of the key.")
    .variable(
      "OPTOCAM_TO_KEY",
      "The private key for SFTP. Without it or a password, an agent and the keys in ~/.ssh are tried.",
    )
    .variable("OPTOCAM_TO_CA", "A PEM file with the CA of the store's certificate.")
    .variable(
      "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION, AWS_ENDPOINT_URL, AWS_PROFILE",
      "For S3, as in other AWS tools. ~/.aws is read too.",
    );

export const withSettle = (command: ToolCommand) =>
  command.setting(
    "--settle <duration>",
    "how old a file that does not look whole must be to count as finished",
    { env: "OPTOCAM_SETTLE", parse: duration(), fallback: `${DEFAULTS.settle / 1000}s` },
  );

export const withMaxBacklog = (command: ToolCommand) =>
  command.setting("--max-backlog <entries>", "above this, photos wait in the folder", {
    env: "OPTOCAM_MAX_BACKLOG",
    parse: wholeNumber(...RANGES.maxBacklog),
    fallback: String(DEFAULTS.maxBacklog),
  });

export const withMinIdle = (command: ToolCommand) =>
  command.setting("--min-idle <duration>", "how long an entry must lie untouched to count as abandoned", {
    env: "OPTOCAM_MIN_IDLE",
    parse: duration(),
    fallback: `${DEFAULTS.minIdle / 1000}s`,
  });

export const withCache = (command: ToolCommand, ttl: string) =>
  command
    .setting("--cache-ttl <duration>", ttl, { env: "OPTOCAM_CACHE_TTL", parse: duration() })
    .setting("--cache-size <size>", "the most that one camera's cache may hold", {
      env: "OPTOCAM_CACHE_SIZE",
      parse: byteSize,
      fallback: `${DEFAULTS.cacheSize / 2 ** 20}M`,
    });

export const folderOf = (given: string | undefined) => given ?? defaultFolder();

/** Only `create` makes a private Redis. */
export const openQueue = (options: RedisOptions, io: Output, create = false) =>
  connectQueue(options, create, (text) => io.note(text));

/** Whether `--to` will load ssh2, whose buffers the small heap must collect early. */
export const isSftp = (to: string | undefined) => /^\s*sftp:/i.test(to ?? "");
