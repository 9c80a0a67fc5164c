import { mkdirSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import type { Rig } from "./rig.ts";

/** Serves `folder` at a FUSE mount, which stands still while its server is stopped. */
export async function mountFolder(rig: Rig, folder: string) {
  const mountPoint = rig.path("nas");
  mkdirSync(mountPoint);
  const server = rig.start(["rclone", "mount", folder, mountPoint, "--config=/dev/null"]).child;
  await expect.poll(() => readFileSync("/proc/self/mounts", "utf8")).toContain(mountPoint);
  rig.defer(async () => {
    server.kill("SIGCONT");
    await rig.run(["fusermount3", "-uz", mountPoint]);
  });
  return { mountPoint, server };
}
