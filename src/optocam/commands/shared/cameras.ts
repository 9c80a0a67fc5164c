import type { ToolCommand } from "../../../cli/command.ts";
import type { Output } from "../../../cli/output.ts";
import { camerasNamed, labelOf } from "../../maintenance/cameras.ts";
import { cameraQueues } from "../../queue/fleet.ts";
import { openQueue, type RedisOptions, withRedis } from "./options.ts";

export interface FleetOptions extends RedisOptions {
  camera?: string;
}

/** `OPTOCAM_CAMERA` names this machine, so it does not narrow what an operator sees. */
export const withFleet = (command: ToolCommand) =>
  withRedis(command).setting("--camera <name>", "only this camera, by name or ID");

export async function openFleet(options: FleetOptions, io: Output) {
  const base = await openQueue(options, io);
  const all = await cameraQueues(base);
  const cameras = options.camera ? camerasNamed(all, options.camera) : all;
  for (const queue of cameras.length > 1 ? cameras : []) {
    queue.onBadRecords = () =>
      io.warn(`Left out ${labelOf(queue)}, whose records are bad. See: optocam status`);
  }
  return { base, redis: base.redis.label, cameras };
}
