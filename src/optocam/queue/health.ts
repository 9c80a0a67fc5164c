// How a queue is doing.
import type { Camera } from "../local/camera.ts";
import { CANNOT_READ } from "../photos/scan.ts";
import type { CameraReport } from "./camera-report.ts";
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
  /** When its stream was created. */
  openedAt?: number;
  report?: CameraReport;
  storeError?: string;
  unreadableReports?: UnreadableReports;
  cacheBytes: number;
  stats: Record<string, string>;
  minutes: Minute[];
}

const summaryOf = script<{ aliveMs: number; stuckMs: number }, QueueSummary>(queueSummaryLua);

export type Health = QueueSummary & { backlog: Backlog };

/** A stream that only other programs have used has no camera. */
export type CameraHealth = Health & {
  camera?: Camera | undefined;
  addedAt?: number | undefined;
  /** Set if its keys hold something else than optocam's records. Its figures are then all zero. */
  badRecords?: string;
};

export const emptyHealth = (): Health => ({
  ...{ now: Date.now(), dead: 0, workers: [], cacheBytes: 0, stats: {}, minutes: [] },
  backlog: addBacklogs([]),
});

/** Photos on the card that are yet to be stored, not counting dead letters. */
export const waitingCount = ({ backlog, report }: Health) => backlog.photos + (report?.not_queued ?? 0);

/** When a camera last reached Redis or, if no worker ever has, since when it has been expected to. */
export const lastContact = ({ seenAt, openedAt, addedAt }: CameraHealth) => seenAt ?? openedAt ?? addedAt;

/** Files that a scan could not look at, and queued ones that could not be read. */
export const unreadableCount = ({ backlog, unreadableReports = {} }: Health) =>
  Object.values(unreadableReports).reduce((sum, { count }) => sum + count, backlog.unreadable);

/** Also the latest time that a Date can hold. */
const LARGEST = 8.64e15;

/** A camera writes these records itself, and what a stolen one writes must not break the report on the rest. */
export function isWellFormed(health: Health): boolean {
  const { storedAt, seenAt, openedAt, cacheBytes, stats, minutes, report, unreadableReports = {} } = health;
  if (report === null || unreadableReports === null) return false;
  const unreadable = Object.values(unreadableReports);
  const optional = [storedAt, seenAt, openedAt, report?.free_bytes, report?.total_bytes];
  const numbers = [
    ...optional.filter((value) => value !== undefined),
    ...Object.values(health.backlog),
    ...Object.values(stats).map(Number),
    ...minutes.flatMap((one) => [one?.minute, one?.photos, one?.bytes, one?.latency]),
    ...unreadable.map((one) => one?.count),
    ...(report ? [cacheBytes, report.not_queued] : [cacheBytes]),
  ];
  const texts = [...unreadable.map((one) => one?.first), ...(report === undefined ? [] : [report.version])];
  return (
    numbers.every((value) => typeof value === "number" && value >= 0 && value <= LARGEST) &&
    texts.every((text) => typeof text === "string")
  );
}

export async function healthOf(queue: Queue, isGone: (consumer: string) => boolean): Promise<Health> {
  const [found, backlog] = await Promise.all([
    summaryOf(queue, { aliveMs: ALIVE_MS, stuckMs: STUCK_MS }),
    backlogOf(queue),
  ]);
  const workers = list(found.workers).filter((name) => !isGone(name));
  return { ...found, workers, minutes: list(found.minutes), backlog };
}
