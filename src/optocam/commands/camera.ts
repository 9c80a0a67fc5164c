import type { Define } from "../../cli/program.ts";
import { Failure } from "../../core/failure.ts";
import { plural, printable } from "../../core/text.ts";
import { camerasNamed, labelOf, readFleet } from "../maintenance/cameras.ts";
import { forgetCamera } from "../queue/fleet.ts";
import { openFleet } from "./shared/cameras.ts";
import { type RedisOptions, withRedis } from "./shared/options.ts";

export const define: Define = (command, io) => {
  command.example("optocam camera forget garden", "Retire a camera");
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
      const matches = camerasNamed(cameras, name);
      const [queue] = matches;
      if (!queue?.camera || matches.length > 1) {
        throw new Failure("invalid", `${matches.length} cameras are called ${name}.`, {
          hint: `Name one of: ${matches.map(labelOf).join(", ")}`,
        });
      }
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
