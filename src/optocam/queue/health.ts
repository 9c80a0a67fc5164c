// How a queue is doing.
import type { Camera } from "../local/camera.ts";
import { CANNOT_READ } from "../photos/scan.ts";
import { ENTRY, STREAM } from "./entries.ts";
import { type Cursor, list, type Page, pages, type Queue, script } from "./script.ts";
import type { UnreadableReports } from "./unreadable.ts";

/** Three of an idle worker's heartbeats. */
export const ALIVE_MS = 15_000;
/** An entry in someone's hands that has been idle for this long is stuck. */
export const STUCK_MS = 10_000;

export interface Backlog {
  /** Entries that are not acknowledged, whether or not anyone has them. */
  photos: number;
  bytes: number;
  pending: number;
  stuck: number;
  /** The last attempt could not read the file. */
  unreadable: number;
  oldestMs: number;
}

/** Counts entry by entry: XINFO's `lag` is wrong after any XDEL, and other programs leave acknowledged entries. */
const backlogPage = script<Cursor, Page<Backlog>>(
  [ENTRY],
  `
  local sum, last = {photos = 0, bytes = 0, pending = 0, stuck = 0, unreadable = 0, oldestMs = 0}, lastDelivered()
  local page, held = call('XRANGE', K.stream, A.cursor and '(' .. A.cursor or '-', '+', 'COUNT', 1000), {}
  if #page > 0 and groupInfo() then
    for _, pending in ipairs(call('XPENDING', K.stream, A.group, page[1][1], page[#page][1], 1e9)) do
      held[pending[1]] = pending
    end
  end
  for _, item in ipairs(page) do
    local id, pending = item[1], held[item[1]]
    if pending or isAfter(id, last) then
      local state = stateOf(id)
      sum.photos = sum.photos + 1
      sum.bytes = sum.bytes + (countOf(tableOf(item[2]).size) or 0)
      sum.oldestMs = math.max(sum.oldestMs, now - (state.since or timeOf(id)))
      if (state.reason or ''):find('^${CANNOT_READ}') then sum.unreadable = sum.unreadable + 1 end
      if pending then sum.pending = sum.pending + 1 end
      if pending and pending[3] >= ${STUCK_MS} and not isSetDown(pending[2], state) then
        sum.stuck, sum.oldestMs = sum.stuck + 1, math.max(sum.oldestMs, pending[3])
      end
    end
  end
  return {items = {sum}, next = #page == 1000 and page[1000][1] or nil}`,
);

export function addBacklogs(parts: Backlog[]): Backlog {
  const sum = (key: keyof Backlog) => parts.reduce((total, part) => total + part[key], 0);
  const oldestMs = parts.reduce((oldest, part) => Math.max(oldest, part.oldestMs), 0);
  return {
    photos: sum("photos"),
    bytes: sum("bytes"),
    pending: sum("pending"),
    stuck: sum("stuck"),
    unreadable: sum("unreadable"),
    oldestMs,
  };
}

export async function backlogOf(queue: Queue): Promise<Backlog> {
  const parts: Backlog[] = [];
  for await (const page of pages((cursor) => backlogPage(queue, { cursor }))) parts.push(...page);
  return addBacklogs(parts);
}

export interface Minute {
  minute: number;
  photos: number;
  bytes: number;
  /** The sum over its photos, in seconds. */
  latency: number;
}

interface Vitals {
  now: number;
  dead: number;
  /** Ours by their heartbeat, and other programs' by their idle time. */
  workers: string[];
  storedAt?: number;
  seenAt?: number;
  trouble?: string;
  unreadableReports?: UnreadableReports;
  cacheBytes: number;
  stats: Record<string, string>;
  minutes: Minute[];
}

const vitals = script<object, Vitals>(
  [STREAM],
  `
  local meta, beats, workers, minutes = tableOf(call('HGETALL', K.meta)), tableOf(call('HGETALL', K.workers)), {}, {}
  for name, at in pairs(beats) do
    if now - at < ${ALIVE_MS} then workers[#workers + 1] = name end
  end
  for _, flat in ipairs(groupInfo() and call('XINFO', 'CONSUMERS', K.stream, A.group) or {}) do
    local consumer = tableOf(flat)
    local isOurs = consumer.name:match('%x+%-%d+%-%x+%-%d+$')
    if not isOurs and consumer.idle < ${STUCK_MS} then workers[#workers + 1] = consumer.name end
  end
  for i, json in ipairs(call('HVALS', K.minutes)) do minutes[i] = decode(json) end
  return {
    now = now, dead = call('HLEN', K.dead), workers = workers, minutes = minutes,
    storedAt = tonumber(meta.stored), seenAt = tonumber(meta.seen), trouble = meta.trouble,
    unreadableReports = decode(meta.unreadable),
    cacheBytes = tonumber(meta.cache_bytes) or 0, stats = tableOf(call('HGETALL', K.stats)),
  }`,
);

export type Health = Vitals & { backlog: Backlog };

/** A stream that only other programs have used has no camera. */
export type CameraHealth = Health & { camera?: Camera | undefined };

/** Files that a scan could not look at, and queued ones that could not be read. */
export const unreadableCount = ({ backlog, unreadableReports = {} }: Health) =>
  Object.values(unreadableReports).reduce((sum, { count }) => sum + count, backlog.unreadable);

export async function healthOf(queue: Queue, isGone: (consumer: string) => boolean): Promise<Health> {
  const [found, backlog] = await Promise.all([vitals(queue, {}), backlogOf(queue)]);
  const workers = list(found.workers).filter((name) => !isGone(name));
  return { ...found, workers, minutes: list(found.minutes), backlog };
}

/** Names a key only so that a cluster answers from the stream's own node. */
const info = script<object, { now: number; text: string }>(
  [],
  `
  local text = K.stream and redis.pcall('INFO')
  return {now = now, text = type(text) == 'string' and text or ''}`,
);

export interface RedisWarning {
  message: string;
  hint: string;
}

const NO_APPEND_FILE: RedisWarning = {
  message:
    "Redis keeps no append-only file, so a restart loses dead letters, history and entries from other programs.",
  hint: "Set 'appendonly yes'.",
};

/** The only reason for which the private server goes without its file. */
const DISK_FULL: RedisWarning = {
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
  const concerns: (RedisWarning | false)[] = [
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
  return { now, version, concerns: concerns.filter((concern) => concern !== false) };
}
