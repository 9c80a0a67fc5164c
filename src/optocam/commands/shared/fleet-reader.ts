import { connectQueue } from "../../library/connect-queue.ts";
import { camerasNamed } from "../../maintenance/cameras.ts";
import { type CameraQueue, cameraQueues } from "../../queue/fleet.ts";
import type { Queue } from "../../queue/script.ts";
import type { FleetOptions } from "./cameras.ts";

/**
 * For a live screen: reads again and again over one connection, and makes another only after a failure.
 * The list of cameras is read anew once it is `relistMs` old.
 */
export function fleetReader(options: FleetOptions, relistMs = 0) {
  let base: Queue | undefined;
  let listed: { at: number; cameras: CameraQueue[] } | undefined;
  return async <T>(read: (cameras: CameraQueue[], base: Queue) => Promise<T>): Promise<T> => {
    try {
      base ??= await connectQueue(options, false, () => {});
      if (!listed || performance.now() - listed.at >= relistMs) {
        const all = await cameraQueues(base);
        listed = { at: performance.now(), cameras: options.camera ? camerasNamed(all, options.camera) : all };
      }
      return await read(listed.cameras, base);
    } catch (error) {
      base?.redis.close();
      base = listed = undefined;
      throw error;
    }
  };
}
