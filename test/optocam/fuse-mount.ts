import { mkdirSync, readFileSync } from "node:fs";
import { expect } from "vitest";
import type { Rig } from "./rig.ts";

/** Serves the rig's store at a FUSE mount, which stands still while its server is stopped. */
export async function mountStore(rig: Rig) {
  const mountPoint = rig.path("nas");
  mkdirSync(mountPoint);
  const server = rig.start(["rclone", "mount", rig.store, mountPoint, "--config=/dev/null"]).child;
  await expect.poll(() => readFileSync("/proc/self/mounts", "utf8")).toContain(mountPoint);
  rig.defer(async () => {
    server.kill("SIGCONT");
    await rig.run(["fusermount3", "-uz", mountPoint]);
  });
  return { mountPoint, server };
}
