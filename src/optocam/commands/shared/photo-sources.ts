// What `ls`, `get` and `forget` share: they read Redis, the store's manifests, or both.
import type { Output } from "../../../cli/output.ts";
import { camerasNamed } from "../../maintenance/cameras.ts";
import { cameraFolders, type PhotoSources } from "../../maintenance/photo-sources.ts";
import { type FleetOptions, openFleet } from "./cameras.ts";

export interface SourceOptions extends FleetOptions {
  to?: string;
}

/** False on a machine that names no Redis and has never made its own. */
export const hasRedis = async ({ redis }: { redis?: string }) =>
  redis !== undefined || (await import("../../queue/redis/private-server.ts")).hasPrivateRedis();

export async function openSources(
  options: SourceOptions,
  io: Output,
): Promise<PhotoSources & { redis: string | null }> {
  const { to, camera } = options;
  const sources = { to, camera, onWarning: (text: string) => io.warn(text) };
  if (to && !(await hasRedis(options))) return { ...sources, cameras: [], redis: null };
  const { camera: _, ...everyCamera } = options;
  const { cameras, redis } = await openFleet(everyCamera, io);
  try {
    return { ...sources, redis, cameras: camera ? camerasNamed(cameras, camera) : cameras };
  } catch (error) {
    // The store may have a camera that Redis has lost.
    const inStoreOnly = { ...sources, redis, cameras: [] };
    if ((await cameraFolders(inStoreOnly)).length === 0) throw error;
    return inStoreOnly;
  }
}
