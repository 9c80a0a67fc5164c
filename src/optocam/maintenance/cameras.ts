// The cameras that share a Redis.
import pMap from "p-map";
import { Failure } from "../../core/failure.ts";
import { cameraLabel, goneChecker } from "../local/camera.ts";
import type { CameraQueue } from "../queue/fleet.ts";
import { healthOf } from "../queue/health.ts";

export const labelOf = ({ camera }: Pick<CameraQueue, "camera">) => (camera ? cameraLabel(camera) : "");

export function camerasNamed(all: CameraQueue[], name: string): CameraQueue[] {
  const found = all.filter((queue) => [queue.camera?.name, queue.camera?.id, labelOf(queue)].includes(name));
  if (found.length > 0) return found;
  const labels = all.map(labelOf).filter(Boolean).slice(0, 20);
  throw new Failure("invalid", `No camera is called ${name}.`, {
    hint: labels.length > 0 ? `There are: ${labels.join(", ")}` : "No camera has used this Redis yet.",
  });
}

export const forEachCamera = <T>(cameras: CameraQueue[], step: (queue: CameraQueue) => Promise<T>) =>
  pMap(cameras, step, { concurrency: 16 });

export function readFleet(cameras: CameraQueue[]) {
  const isGone = goneChecker();
  return forEachCamera(cameras, async (queue) => ({
    camera: queue.camera,
    ...(await healthOf(queue, isGone)),
  }));
}
