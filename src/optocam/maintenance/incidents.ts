// All that `top` shows: each camera's status, the entries that are held up, and the dead letters.
import { deadLetters } from "../queue/dead.ts";
import type { CameraQueue } from "../queue/fleet.ts";
import type { Queue } from "../queue/script.ts";
import { forEachCamera } from "./cameras.ts";
import { diagnosePending } from "./pending.ts";
import { readStatus } from "./status.ts";

/** Of each kind, shared between the cameras that have any. It bounds a refresh when everything fails at once. */
const MOST_PHOTOS = 2000;

/** A pending entry or a dead letter. */
export interface Incident {
  queue: CameraQueue;
  entryId: string;
  imageId: string;
  state: string;
  ageMs: number;
  retries: number;
  reason: string;
}

type Format = Parameters<typeof diagnosePending>[2];

async function* heldUp(queue: CameraQueue, format: Format): AsyncGenerator<Incident> {
  for await (const page of diagnosePending([queue], { minIdleMs: 0 }, format)) {
    for (const { entry_id: entryId, image_id, state, idle_ms, retry_count, reason } of page) {
      const imageId = image_id ?? `entry:${entryId}`;
      if (state !== "working")
        yield { queue, entryId, imageId, state, ageMs: idle_ms, retries: retry_count, reason };
    }
  }
}

async function* dead(queue: CameraQueue, now: number): AsyncGenerator<Incident> {
  for await (const page of deadLetters(queue)) {
    for (const { entry_id: entryId, image_id: imageId, died_at, retry_count, reason } of page)
      yield { queue, entryId, imageId, state: "dead", ageMs: now - died_at, retries: retry_count, reason };
  }
}

async function collect(cameras: CameraQueue[], find: (queue: CameraQueue) => AsyncIterable<Incident>) {
  const share = Math.ceil(MOST_PHOTOS / cameras.length);
  let isPartial = false;
  const found = await forEachCamera(cameras, async (queue) => {
    const incidents: Incident[] = [];
    for await (const incident of find(queue)) {
      if (incidents.length === share) {
        isPartial = true;
        break;
      }
      incidents.push(incident);
    }
    return incidents.sort((a, b) => a.entryId.localeCompare(b.entryId));
  });
  return { incidents: found.flat(), isPartial };
}

/** With `onlyStream`, the photos are that camera's alone. */
export async function readIncidents(
  base: Queue,
  queues: CameraQueue[],
  settings: Parameters<typeof readStatus>[2] & { format: Format; onlyStream: string | undefined },
) {
  const status = await readStatus(base, queues, settings);
  const cameras = status.readings.map((reading, index) => ({
    ...reading,
    queue: queues[index] as CameraQueue,
  }));
  const shown = cameras.filter(({ queue }) => queue.stream === (settings.onlyStream ?? queue.stream));
  // Most cameras have neither, and cost no more commands.
  const having = (count: (camera: (typeof cameras)[number]) => number) =>
    shown.filter((camera) => count(camera) > 0).map(({ queue }) => ({ ...queue, onBadRecords() {} }));
  const [pending, deadLetters] = await Promise.all([
    collect(
      having(({ backlog }) => backlog.pending),
      (queue) => heldUp(queue, settings.format),
    ),
    collect(
      having(({ dead }) => dead),
      (queue) => dead(queue, status.totals.now),
    ),
  ]);
  return { status, cameras, pending, dead: deadLetters };
}

export type Incidents = Awaited<ReturnType<typeof readIncidents>>;
