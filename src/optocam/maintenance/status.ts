// What `status` reports, worked out from each camera's health.
import { plural } from "../../core/text.ts";
import { isNearlyFull } from "../local/card.ts";
import type { CameraQueue } from "../queue/fleet.ts";
import { addBacklogs, type CameraHealth, lastContact, unreadableCount } from "../queue/health.ts";
import type { Queue } from "../queue/script.ts";
import { type Notice, serverOf } from "../queue/server-info.ts";
import { labelOf, readFleet } from "./cameras.ts";

export const CHART_MINUTES = 30;
const MOST_NAMED = 5;

export interface Limits {
  warnAfterMs: number;
  silentAfterMs: number;
}

export type CameraStatus = CameraHealth & { isSilent: boolean; isCardFull: boolean };

function statusOf(reading: CameraHealth, { silentAfterMs }: Limits): CameraStatus {
  const { camera, now, report } = reading;
  return {
    ...reading,
    isSilent: camera !== undefined && now - (lastContact(reading) ?? now) > silentAfterMs,
    isCardFull: report !== undefined && isNearlyFull(report),
  };
}

/** One notice for all the cameras that have something in common, naming the first few. */
function aboutCameras(cameras: CameraStatus[], one: string, many: string, hint: string): Notice[] {
  if (cameras.length === 0) return [];
  const more = cameras.length > MOST_NAMED ? ` and ${cameras.length - MOST_NAMED} more` : "";
  const names = cameras.slice(0, MOST_NAMED).map(labelOf).join(", ");
  return [{ message: `${plural(cameras.length, one, many)}: ${names}${more}.`, hint }];
}

const cameraFaults = (readings: CameraStatus[]) => [
  ...aboutCameras(
    readings.filter(({ isSilent }) => isSilent),
    "camera has been silent for longer than --silent-after",
    "cameras have been silent for longer than --silent-after",
    "On the camera: optocam doctor. If it is retired: optocam camera forget",
  ),
  ...aboutCameras(
    readings.filter(({ badRecords }) => badRecords),
    "camera has records in Redis that optocam did not write",
    "cameras have records in Redis that optocam did not write",
    "If it was stolen, delete its Redis user. Then: optocam camera forget",
  ),
];

export function totalsOf(readings: CameraHealth[]) {
  const latest = (times: (number | undefined)[]) =>
    times.reduce((a, b) => (b !== undefined && b > (a ?? 0) ? b : a), undefined);
  const now = latest(readings.map((reading) => (reading.badRecords ? undefined : reading.now))) ?? Date.now();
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
function warningsOf(readings: CameraStatus[], { backlog }: Totals): Notice[] {
  const storeErrors = readings.flatMap(({ camera, storeError }) =>
    storeError ? [{ message: `${camera?.name}: ${storeError}`, hint: "On the camera: optocam doctor" }] : [],
  );
  const stuck = {
    message: `${plural(backlog.stuck, "entry is", "entries are")} stuck.`,
    hint: "See: optocam pending",
  };
  const fullCards = aboutCameras(
    readings.filter(({ isCardFull }) => isCardFull),
    "card is nearly full",
    "cards are nearly full",
    "On the camera: optocam prune",
  );
  return [...(backlog.stuck > 0 ? [stuck] : []), ...fullCards, ...storeErrors];
}

export async function readStatus(
  base: Queue,
  cameras: CameraQueue[],
  { isPrivate, ...limits }: Limits & { isPrivate: boolean },
) {
  // A camera's own Redis user may not name the first camera's stream.
  const [server = base] = cameras.length === 1 ? cameras : [];
  const [fleet, { warnings }] = await Promise.all([readFleet(cameras), serverOf(server, { isPrivate })]);
  const readings = fleet.map((reading) => statusOf(reading, limits));
  const totals = totalsOf(readings);
  return {
    redis: base.redis.label,
    readings,
    totals,
    faults: [...faultsOf(totals, limits.warnAfterMs), ...cameraFaults(readings)],
    warnings: [...warningsOf(readings, totals), ...warnings],
  };
}

export type Status = Awaited<ReturnType<typeof readStatus>>;
