// The Redis server itself: its version, its clock, and settings that lose work.
import serverInfoLua from "./lua/server-info.lua";
import { type Queue, script } from "./script.ts";

const info = script<object, { now: number; text: string }>(serverInfoLua);

/** Something that an operator should know, and what to do about it. */
export interface Notice {
  message: string;
  hint: string;
}

const NO_APPEND_FILE: Notice = {
  message:
    "Redis keeps no append-only file, so a restart loses dead letters, history and entries from other programs.",
  hint: "Set 'appendonly yes'.",
};

/** The only reason for which the private server goes without its file. */
const DISK_FULL: Notice = {
  message:
    "The private Redis's disk is nearly full, so it runs in memory, and a restart loses new dead letters and history.",
  hint: "Free some space, and it saves its data again by itself. See: optocam prune",
};

/** Redis's version and clock, and those of its settings that lose work. */
export async function serverOf(queue: Queue, { isPrivate = false } = {}) {
  const { now, text } = await info(queue, {});
  const fact = (name: string) => new RegExp(`^${name}:(.*)$`, "m").exec(text)?.[1]?.trim();
  const policy = fact("maxmemory_policy");
  const limit = Number(fact("maxmemory") ?? 0);
  const warnings: (Notice | false)[] = [
    !text && {
      message: "This Redis user may not run INFO, so its settings are unknown.",
      hint: "Allow it +info.",
    },
    fact("role") === "slave" && {
      message: "This Redis is a replica.",
      hint: "For a camera, name the primary, or its Sentinels with redis+sentinel://",
    },
    fact("aof_enabled") === "0" && (isPrivate ? DISK_FULL : NO_APPEND_FILE),
    fact("aof_last_write_status") === "err" && {
      message: "Redis cannot write its append-only file.",
      hint: "Free some space on its disk.",
    },
    policy !== undefined &&
      policy !== "noeviction" && {
        message: `Redis's maxmemory-policy is ${policy}, so it may evict ${policy.startsWith("allkeys") ? "the whole queue" : "locks"}.`,
        hint: "Set 'maxmemory-policy noeviction'.",
      },
    limit > 0 &&
      Number(fact("used_memory")) > 0.9 * limit && {
        message: "Redis has used over 90% of its maxmemory.",
        hint: "Raise it.",
      },
  ];
  const version = fact("valkey_version") ?? fact("redis_version");
  return { now, version, warnings: warnings.filter((warning) => warning !== false) };
}
