// How a queue is doing.
import type { Camera } from "../local/camera.ts";
import { CANNOT_READ } from "../photos/scan.ts";
import countBacklogLua from "./lua/count-backlog.lua";
import queueSummaryLua from "./lua/queue-summary.lua";
import { type Cursor, type Page, pages } from "./pages.ts";
import { list, type Queue, script } from "./script.ts";
import type { UnreadableReports } from "./unreadable.ts";

/** Three of an idle worker's heartbeats. */
export const ALIVE_MS = 15_000;
/** A pending entry that has been idle for this long is stuck. */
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

const backlogPage = script<Cursor & { stuckMs: number; unreadablePrefix: string }, Page<Backlog>>(
  countBacklogLua,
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
  for await (const page of pages((cursor) =>
    backlogPage(queue, { cursor, stuckMs: STUCK_MS, unreadablePrefix: CANNOT_READ }),
  ))
    parts.push(...page);
  return addBacklogs(parts);
}

export interface Minute {
  minute: number;
  photos: number;
  bytes: number;
  /** The sum over its photos, in seconds. */
  latency: number;
}

interface QueueSummary {
  now: number;
  dead: number;
  /** Ours by their heartbeat, and other programs' by their idle time. */
  workers: string[];
  storedAt?: number;
  seenAt?: number;
  storeError?: string;
  unreadableReports?: UnreadableReports;
  cacheBytes: number;
  stats: Record<string, string>;
  minutes: Minute[];
}

const summaryOf = script<{ aliveMs: number; stuckMs: number }, QueueSummary>(queueSummaryLua);

export type Health = QueueSummary & { backlog: Backlog };

/** A stream that only other programs have used has no camera. */
export type CameraHealth = Health & { camera?: Camera | undefined };

/** Files that a scan could not look at, and queued ones that could not be read. */
export const unreadableCount = ({ backlog, unreadableReports = {} }: Health) =>
  Object.values(unreadableReports).reduce((sum, { count }) => sum + count, backlog.unreadable);

export async function healthOf(queue: Queue, isGone: (consumer: string) => boolean): Promise<Health> {
  const [found, backlog] = await Promise.all([
    summaryOf(queue, { aliveMs: ALIVE_MS, stuckMs: STUCK_MS }),
    backlogOf(queue),
  ]);
  const workers = list(found.workers).filter((name) => !isGone(name));
  return { ...found, workers, minutes: list(found.minutes), backlog };
}
