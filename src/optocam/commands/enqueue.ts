import { realpathSync, statSync } from "node:fs";
import { relative } from "node:path";
import type { Define } from "../../cli/program.ts";
import { unless } from "../../core/errno.ts";
import { Failure, messageOf } from "../../core/failure.ts";
import { plural } from "../../core/text.ts";
import { thisCamera } from "../local/camera.ts";
import { recordEnqueuedPaths } from "../local/enqueued-paths.ts";
import { type FilterOptions, loadFilter } from "../photos/filter.ts";
import { Readiness } from "../photos/finished.ts";
import { isWithin, photoAt, scan } from "../photos/scan.ts";
import { registerCamera } from "../queue/fleet.ts";
import { feed } from "../worker/intake/feeder.ts";
import {
  folderOf,
  openQueue,
  type RedisOptions,
  withCameraName,
  withFilter,
  withMaxBacklog,
  withRedis,
  withSettle,
} from "./shared/options.ts";

interface Options extends RedisOptions, FilterOptions {
  camera?: string;
  maxBacklog: number;
  settle: number;
  again?: boolean;
}

function resolvePath(given: string): string {
  try {
    const path = realpathSync.native(given);
    const stats = statSync(path);
    if (stats.isFile() || stats.isDirectory()) return path;
    throw new Error("it is neither a file nor a folder");
  } catch (error) {
    throw new Failure("invalid", `Cannot queue ${given}: ${messageOf(error).split(",")[0]}`, {
      hint: "Nothing was queued.",
    });
  }
}

export const define: Define = (command, io) => {
  for (const add of [withFilter, withCameraName, withRedis, withMaxBacklog, withSettle]) add(command);
  command
    .description(
      "Put finished photos in line without sending them. A photo counts as known if it is in line already, or has arrived at the store that this camera last used. Paths outside the photo folder become readable to this machine's workers.",
    )
    .argument("<path...>", "files, or folders to scan")
    .option("--again", "also queue stored and forgotten photos: the worker sends what the store lacks")
    .variable("OPTOCAM_DIR", "The photo folder. Photos below it keep their path in the store.")
    .example("optocam enqueue ~/photos/Optocamzero_7.jpg", "Queue one photo, as from a capture hook")
    .example("optocam enqueue ~/photos /media/card/DCIM", "Queue two folders")
    .example("optocam enqueue --again ~/photos/Optocamzero_7.jpg", "Resend a photo that left the store")
    .action(async (given: string[], options: Options) => {
      const paths = [...new Set(given.map(resolvePath))];
      const folder = unless(["ENOENT", "ENOTDIR", "EACCES"], () => realpathSync.native(folderOf(undefined)));
      const camera = await thisCamera(options.camera);
      const queue = await registerCamera(await openQueue(options, io, true), camera);
      const below = (path: string) => (folder && isWithin(folder, path) ? relative(folder, path) : undefined);
      // One grant covers the photo folder, or a capture hook would add a line for every photo.
      await recordEnqueuedPaths(paths.map((path) => (folder && below(path) !== undefined ? folder : path)));
      const problems: string[] = [];
      let skipped = 0;
      const scanning = {
        filter: await loadFilter(options),
        onProblem: (path: string, reason: string) => problems.push(`${path}: ${reason}`),
        onSkipped: () => skipped++,
      };
      function* photos() {
        for (const path of paths) {
          const photo = photoAt(path, below(path));
          if (photo) yield photo;
          else yield* scan(path, scanning, below(path) ? `${below(path)}/` : "");
        }
      }
      const { queued, known, unfinished, heldBack } = await feed(photos(), {
        ...{ queue, camera, maxBacklog: options.maxBacklog, again: options.again },
        readiness: new Readiness(folder ?? "", options.settle),
        log: (_, event, fields) => io.trace("queue", { image_id: fields?.image_id, event, ...fields }),
      });
      const fields = { queued, known, waiting: unfinished + heldBack, skipped, redis: queue.redis.label };
      const render = () =>
        [
          `Queued ${plural(queued, "photo")}`,
          known > 0 && `${known} known already`,
          unfinished > 0 && `${unfinished} still being written`,
          skipped > 0 && `${skipped} skipped`,
        ]
          .filter(Boolean)
          .join("; ")
          .concat(
            ".",
            queued === 0 && known > 0 && !options.again ? " To send a stored photo again, add --again." : "",
          );
      if (problems.length > 0)
        return io.fail(new Failure("failed", `Cannot queue ${problems.slice(0, 5).join("; ")}`, { fields }), {
          render,
        });
      if (heldBack > 0)
        io.note(
          `The backlog is full (--max-backlog), so ${plural(heldBack, "photo waits", "photos wait")} where they are.`,
        );
      return io.result(fields, render);
    });
};
