import type { ToolCommand } from "../../cli/command.ts";
import type { Output } from "../../cli/output.ts";
import type { Define } from "../../cli/program.ts";
import { Failure } from "../../core/failure.ts";
import { plural, printable } from "../../core/text.ts";
import { checkCameraName } from "../local/camera.ts";
import { camerasNamed, isCalled, labelOf, readFleet } from "../maintenance/cameras.ts";
import { cameraRules, readOnlyRules } from "../queue/acl.ts";
import { addCamera, type CameraQueue, forgetCamera, isAwaited, reserveFirstStream } from "../queue/fleet.ts";
import { openFleet } from "./shared/cameras.ts";
import { type RedisOptions, withRedis } from "./shared/options.ts";

function oneCamera(cameras: CameraQueue[], name: string) {
  const matches = camerasNamed(cameras, name);
  const [queue] = matches;
  if (queue?.camera && matches.length === 1) return { ...queue, camera: queue.camera };
  throw new Failure("invalid", `${matches.length} cameras are called ${name}.`, {
    hint: `Name one of: ${matches.map(labelOf).join(", ")}`,
  });
}

async function rulesOfCamera(name: string, options: RedisOptions, io: Output) {
  checkCameraName(name);
  const { base, cameras, redis } = await openFleet(options, io);
  const isAdded = !cameras.some((queue) => isCalled(queue, name));
  const queue = oneCamera(isAdded ? [await addCamera(base, name)] : cameras, name);
  const { camera, stream } = queue;
  if (stream === base.stream) await reserveFirstStream(base, { id: camera.id });
  if (isAdded) {
    io.note(
      `No camera was called ${name}, so it was added as ${labelOf(queue)}. It must sync under that name. To undo this: optocam camera forget`,
    );
  }
  const rules = cameraRules(base, stream, camera, isAdded || (await isAwaited(queue)));
  return { rules, camera, added: isAdded, redis };
}

function defineAcl(command: ToolCommand, io: Output): void {
  withRedis(command)
    .summary("print Redis ACL rules for one camera, or for reading only")
    .description(
      "Print what follows the password in ACL SETUSER. Under a camera's rules it can do all of its own work, and can neither read nor change another camera's keys. A name that Redis does not know is added as a new camera. No Redis user is created or changed.",
    )
    .argument("[camera]", "its name or ID, as 'optocam status' shows it, or the name of a new one")
    .option("--read-only", "rules under which status, top, pending, ls, trace and metrics see every camera")
    .example("optocam camera acl garden --redis redis://nas", "Rules for one camera")
    .example("optocam camera acl --read-only", "Rules for a monitor")
    .action(async (name: string | undefined, options: RedisOptions & { readOnly?: boolean }) => {
      if ((name === undefined) !== Boolean(options.readOnly)) {
        throw new Failure("invalid", "Give either a camera or --read-only.", { hint: "See: optocam status" });
      }
      const fields =
        name === undefined
          ? { rules: readOnlyRules(options.stream) }
          : await rulesOfCamera(name, options, io);
      await io.result(fields, () => fields.rules);
    });
}

export const define: Define = (command, io) => {
  command.example("optocam camera acl garden", "Keep a camera to its own keys in Redis");
  command.example("optocam camera forget garden", "Retire a camera");
  defineAcl(command.command("acl"), io);
  withRedis(command.command("forget"))
    .summary("remove a camera's queue, index and history from Redis")
    .description(
      "Remove all that Redis knows of a camera. Its photos stay in the store. If it syncs again, it comes back, and the store gains no duplicates.",
    )
    .argument("<camera>", "its name or ID, as 'optocam status' shows it")
    .option("--yes", "do so even if it has a backlog, dead letters or a live worker")
    .example(
      "optocam camera forget garden-3fa9c1 --redis redis://nas",
      "Retire one of several cameras called garden",
    )
    .action(async (name: string, options: RedisOptions & { yes?: boolean }) => {
      const { base, cameras, redis } = await openFleet(options, io);
      const queue = oneCamera(cameras, name);
      const [health] = await readFleet([queue]);
      const unfinished = [
        health?.backlog.photos && plural(health.backlog.photos, "queued photo"),
        health?.dead && plural(health.dead, "dead letter"),
        health?.workers.length && plural(health.workers.length, "live worker"),
      ].filter(Boolean);
      if (unfinished.length > 0) {
        const { confirm } = await import("../../cli/confirm.ts");
        await confirm(`${labelOf(queue)} still has ${unfinished.join(" and ")}.`, options);
      }
      await forgetCamera(base, queue, queue.camera);
      await io.result({ camera: queue.camera, redis }, () =>
        printable(`Forgot ${labelOf(queue)} in ${redis}.`),
      );
    });
};
