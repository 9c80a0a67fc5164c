// How operator commands find cameras and images.
import { relative } from "node:path";
import pMap from "p-map";
import type { ToolCommand } from "../../../cli/command.ts";
import type { Output } from "../../../cli/output.ts";
import { Failure } from "../../../core/failure.ts";
import { cameraLabel, goneChecker } from "../../local/camera.ts";
import { type CameraQueue, cameraQueues } from "../../queue/fleet.ts";
import { healthOf } from "../../queue/health.ts";
import { folderOf, openQueue, type RedisOptions, withRedis } from "./options.ts";

export interface FleetOptions extends RedisOptions {
  camera?: string;
}

/** `OPTOCAM_CAMERA` names this machine, so it does not narrow what an operator sees. */
export const withFleet = (command: ToolCommand) =>
  withRedis(command).setting("--camera <name>", "only this camera, by name or ID");

export const labelOf = ({ camera }: Pick<CameraQueue, "camera">) => (camera ? cameraLabel(camera) : "");

export function camerasNamed(all: CameraQueue[], name: string): CameraQueue[] {
  const found = all.filter((queue) => [queue.camera?.name, queue.camera?.id, labelOf(queue)].includes(name));
  if (found.length > 0) return found;
  const labels = all.map(labelOf).filter(Boolean).slice(0, 20);
  throw new Failure("invalid", `No camera is called ${name}.`, {
    hint: labels.length > 0 ? `There are: ${labels.join(", ")}` : "No camera has used this Redis yet.",
  });
}

export async function openFleet(options: FleetOptions, io: Output) {
  const base = await openQueue(options, io);
  const all = await cameraQueues(base);
  return { base, redis: base.redis.label, cameras: options.camera ? camerasNamed(all, options.camera) : all };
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

/** The IDs that a person may mean: the ID itself, a path below the folder, a key in the store, or a file. */
export function possibleImageIds(queue: CameraQueue, text: string): string[] {
  if (!queue.camera) return [text];
  const label = labelOf(queue);
  const prefix = `${queue.camera.name}/`;
  const file = relative(folderOf(undefined), text);
  return [
    text,
    `${label}/${text}`,
    ...(text.startsWith(prefix) ? [`${label}/${text.slice(prefix.length)}`] : []),
    ...(file.startsWith("../") ? [] : [`${label}/${file}`]),
  ];
}

/** The one image that `text` means. `find` gives what a camera knows under an ID, if anything. */
export async function pickImage<T>(
  cameras: CameraQueue[],
  text: string,
  find: (queue: CameraQueue, imageId: string) => Promise<T | undefined>,
  { what, see }: { what: string; see: string },
) {
  const matches = await forEachCamera(cameras, async (queue) => {
    for (const imageId of possibleImageIds(queue, text)) {
      const found = await find(queue, imageId);
      if (found !== undefined) return [{ queue, imageId, found }];
    }
    return [];
  });
  const [match, ...others] = matches.flat();
  if (!match) throw new Failure("invalid", `No ${what} is called ${text}.`, { hint: `See: ${see}` });
  if (others.length === 0) return match;
  throw new Failure("invalid", `${others.length + 1} cameras have a ${what} called ${text}.`, {
    hint: `Add --camera with one of: ${[match, ...others]
      .slice(0, 20)
      .map(({ queue }) => labelOf(queue))
      .join(", ")}`,
  });
}
