// What `status` reports, worked out from each camera's health.
import { plural } from "../../core/text.ts";
import type { CameraQueue } from "../queue/fleet.ts";
import { addBacklogs, type CameraHealth, unreadableCount } from "../queue/health.ts";
import type { Queue } from "../queue/script.ts";
import { type Notice, serverOf } from "../queue/server-info.ts";
import { readFleet } from "./cameras.ts";

export const CHART_MINUTES = 30;

export function totalsOf(readings: CameraHealth[]) {
  const latest = (times: (number | undefined)[]) =>
    times.reduce((a, b) => (b !== undefined && b > (a ?? 0) ? b : a), undefined);
  const now = latest(readings.map((reading) => reading.now)) ?? Date.now();
  const first = Math.floor(now / 60_000) - CHART_MINUTES + 1;
  const minutes = Array.from({ length: CHART_MINUTES }, () => ({ photos: 0, bytes: 0, latency: 0 }));
  for (const { minute, photos, bytes, latency } of readings.flatMap((reading) => reading.minutes)) {
    const slot = minutes[minute - first];
    if (!slot) continue;
    slot.photos += photos;
    slot.bytes += bytes;
    slot.latency += latency;
  }
  return {
    now,
    minutes,
    backlog: addBacklogs(readings.map(({ backlog }) => backlog)),
    dead: readings.reduce((sum, { dead }) => sum + dead, 0),
    unreadable: readings.reduce((sum, reading) => sum + unreadableCount(reading), 0),
    firstUnreadable: readings.flatMap(({ unreadableReports = {} }) => Object.values(unreadableReports))[0]
      ?.first,
    workers: readings.reduce((sum, { workers }) => sum + workers.length, 0),
    storedAt: latest(readings.map(({ storedAt }) => storedAt)),
  };
}

export type Totals = ReturnType<typeof totalsOf>;

/** What needs a person. These fail `--check`. */
function faultsOf({ dead, backlog, unreadable, firstUnreadable }: Totals, warnAfterMs: number): Notice[] {
  const faults: Notice[] = [];
  if (dead > 0) {
    faults.push({
      message: `${plural(dead, "dead letter needs", "dead letters need")} a decision.`,
      hint: "See: optocam dead",
    });
  }
  if (unreadable > 0) {
    faults.push({
      message: `${plural(unreadable, "file or folder", "files or folders")} cannot be read${firstUnreadable ? `, such as ${firstUnreadable}` : ""}.`,
      hint: backlog.unreadable > 0 ? "See: optocam pending" : "On the camera: optocam doctor",
    });
  }
  if (backlog.photos > 0 && backlog.oldestMs >= warnAfterMs) {
    const hint = backlog.pending > 0 ? "See: optocam pending" : "Check that the camera syncs: optocam doctor";
    faults.push({ message: "Work has waited for longer than --warn-after.", hint });
  }
  return faults;
}

/** What may pass by itself. */
function warningsOf(readings: CameraHealth[], { backlog }: Totals): Notice[] {
  const storeErrors = readings.flatMap(({ camera, storeError }) =>
    storeError ? [{ message: `${camera?.name}: ${storeError}`, hint: "On the camera: optocam doctor" }] : [],
  );
  const stuck = {
    message: `${plural(backlog.stuck, "entry is", "entries are")} stuck.`,
    hint: "See: optocam pending",
  };
  return backlog.stuck > 0 ? [stuck, ...storeErrors] : storeErrors;
}

export async function readStatus(
  base: Queue,
  cameras: CameraQueue[],
  { isPrivate, warnAfterMs }: { isPrivate: boolean; warnAfterMs: number },
) {
  const [readings, server] = await Promise.all([readFleet(cameras), serverOf(base, { isPrivate })]);
  const totals = totalsOf(readings);
  return {
    redis: base.redis.label,
    readings,
    totals,
    faults: faultsOf(totals, warnAfterMs),
    warnings: [...warningsOf(readings, totals), ...server.warnings],
  };
}

export type Status = Awaited<ReturnType<typeof readStatus>>;
