import { realpathSync, statSync } from "node:fs";
import { relative } from "node:path";
import { unless } from "../../core/errno.ts";
import { briefMessageOf, Failure } from "../../core/failure.ts";
import { thisCamera } from "../local/camera.ts";
import { recordEnqueuedPaths } from "../local/enqueued-paths.ts";
import { loadFilter } from "../photos/filter.ts";
import { Readiness } from "../photos/finished.ts";
import { isWithin, photoAt, scan } from "../photos/scan.ts";
import { registerCamera } from "../queue/fleet.ts";
import { feed } from "../worker/intake/feeder.ts";
import { connectQueue } from "./connect-queue.ts";
import { commonSettings } from "./options.ts";
import type { EnqueueOptions, EnqueueResult } from "./types.ts";

function resolvePath(given: string): string {
  try {
    const path = realpathSync.native(given);
    const stats = statSync(path);
    if (stats.isFile() || stats.isDirectory()) return path;
    throw new Error("it is neither a file nor a folder");
  } catch (error) {
    throw new Failure("invalid", `Cannot queue ${given}: ${briefMessageOf(error)}`, {
      hint: "Nothing was queued.",
    });
  }
}

export async function enqueuePaths(given: string[], options: EnqueueOptions): Promise<EnqueueResult> {
  const settings = commonSettings(options);
  const { maxBacklog, log } = settings;
  const paths = [...new Set(given.map(resolvePath))];
  const folder = unless(["ENOENT", "ENOTDIR", "EACCES"], () => realpathSync.native(settings.folder));
  const below = (path: string) => (folder && isWithin(folder, path) ? relative(folder, path) : undefined);
  const problems: string[] = [];
  let skipped = 0;
  const scanning = {
    filter: await loadFilter(settings),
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

  const camera = await thisCamera(settings.camera);
  const base = await connectQueue(settings, true, (reason) => log("info", "notice", { reason }));
  try {
    const queue = await registerCamera(base, camera);
    // The photo folder is recorded as a whole, or a capture hook would add a line for every photo.
    await recordEnqueuedPaths(paths.map((path) => (folder && below(path) !== undefined ? folder : path)));
    const { queued, known, unfinished, heldBack } = await feed(photos(), {
      queue,
      camera,
      maxBacklog,
      log,
      again: options.again,
      readiness: new Readiness(folder ?? "", settings.settleMs),
    });
    const waiting = unfinished + heldBack;
    const fields = { queued, known, waiting, held_back: heldBack, skipped, redis: queue.redis.label };
    if (problems.length === 0) return { outcome: "ok", ...fields };
    throw new Failure("failed", `Cannot queue ${problems.slice(0, 5).join("; ")}`, { fields });
  } finally {
    base.redis.close();
  }
}
