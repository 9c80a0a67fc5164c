import { mkdirSync, readdirSync, renameSync } from "node:fs";
import { expect, it, onTestFinished, vi } from "vitest";
import { openDirectory } from "../../../src/optocam/stores/directory.ts";
import { disk } from "../../../src/optocam/stores/disk.ts";
import { contentOf } from "../../../src/optocam/stores/store.ts";
import { jpeg, Rig } from "../rig.ts";

it("makes nothing on the mount point of a disk that goes just before a folder is made", async () => {
  const rig = new Rig();
  vi.stubEnv("XDG_STATE_HOME", rig.path("state"));
  onTestFinished(() => void vi.unstubAllEnvs().restoreAllMocks());
  rig.write("store/cam/old.jpg", jpeg());
  const store = await openDirectory(rig.store, { camera: "cam", writer: "w", access: "write" });
  const { mkdir } = disk;
  vi.spyOn(disk, "mkdir").mockImplementationOnce((path) => {
    renameSync(rig.store, rig.path("disk"));
    mkdirSync(rig.store);
    return mkdir(path);
  });
  const transfer = { signal: new AbortController().signal, onProgress() {} };
  await expect(store.put("cam/new.jpg", contentOf(jpeg()), transfer)).rejects.toThrow(/may not be mounted/);
  expect(readdirSync(rig.store)).toEqual([]);
});
