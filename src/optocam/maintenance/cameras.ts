// The cameras that share a Redis.
import pMap from "p-map";
import { Failure } from "../../core/failure.ts";
import { cameraLabel, goneChecker } from "../local/camera.ts";
import type { CameraQueue } from "../queue/fleet.ts";
import { type CameraHealth, emptyHealth, healthOf, isWellFormed } from "../queue/health.ts";
import { isBadData } from "../queue/redis/connection.ts";

export const labelOf = ({ camera }: Pick<CameraQueue, "camera">) => (camera ? cameraLabel(camera) : "");

export const isCalled = (queue: CameraQueue, name: string) =>
  [queue.camera?.name, queue.camera?.id, labelOf(queue)].includes(name);

export function camerasNamed(all: CameraQueue[], name: string): CameraQueue[] {
  const found = all.filter((queue) => isCalled(queue, name));
  if (found.length > 0) return found;
  const labels = all.map(labelOf).filter(Boolean).slice(0, 20);
  throw new Failure("invalid", `No camera is called ${name}.`, {
    hint: labels.length > 0 ? `There are: ${labels.join(", ")}` : "No camera has used this Redis yet.",
  });
}

/** What a stolen camera writes into its own keys must not stop a command on the whole fleet. */
function skipBadRecords(queue: CameraQueue, error: unknown): [] {
  if (!(queue.onBadRecords && isBadData(error))) throw error;
  queue.onBadRecords();
  return [];
}

/** One camera's pages after another's. */
export async function* pagesOfEach<T>(
  cameras: CameraQueue[],
  pagesOf: (queue: CameraQueue) => AsyncIterable<T>,
) {
  for (const queue of cameras) {
    try {
      for await (const page of pagesOf(queue)) yield { queue, page };
    } catch (error) {
      skipBadRecords(queue, error);
    }
  }
}

export async function forEachCamera<T>(
  cameras: CameraQueue[],
  step: (queue: CameraQueue) => Promise<T>,
): Promise<T[]> {
  const attempt = (queue: CameraQueue) =>
    step(queue).then(
      (result) => [result],
      (error) => skipBadRecords(queue, error),
    );
  return (await pMap(cameras, attempt, { concurrency: 64 })).flat();
}

/** A reading for each camera, in the same order. One whose records are bad does not hide the others. */
export function readFleet(cameras: CameraQueue[]): Promise<CameraHealth[]> {
  const isGone = goneChecker();
  return forEachCamera(cameras, async (queue) => {
    const { camera, addedAt } = queue;
    const bad = (badRecords: string) => ({ camera, ...emptyHealth(), badRecords });
    try {
      const health = await healthOf(queue, isGone);
      return isWellFormed(health) ? { camera, addedAt, ...health } : bad("a record is malformed");
    } catch (error) {
      if (!(camera && isBadData(error))) throw error;
      return bad(/WRONGTYPE/.test(error.message) ? "a key has the wrong type" : "a record is malformed");
    }
  });
}
