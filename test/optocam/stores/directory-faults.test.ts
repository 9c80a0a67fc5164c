// A disk that goes away between two system calls.
import { mkdirSync, readdirSync, renameSync } from "node:fs";
import { expect, it, onTestFinished, vi } from "vitest";
import { openDirectory } from "../../../src/optocam/stores/directory.ts";
import { disk } from "../../../src/optocam/stores/disk.ts";
import { contentOf } from "../../../src/optocam/stores/store.ts";
import { jpeg, Rig } from "../rig.ts";

const transfer = { signal: new AbortController().signal, onProgress() {} };

async function opened() {
  const rig = new Rig();
  vi.stubEnv("XDG_STATE_HOME", rig.path("state"));
  onTestFinished(() => void vi.unstubAllEnvs().restoreAllMocks());
  rig.write("store/cam/old.jpg", jpeg());
  const store = await openDirectory(rig.store, { camera: "cam", writer: "w", access: "write" });
  return { rig, store, put: () => store.put("cam/new.jpg", contentOf(jpeg()), transfer) };
}

it("makes nothing on the mount point of a disk that goes just before a folder is made", async () => {
  const { rig, put } = await opened();
  const { mkdir } = disk;
  vi.spyOn(disk, "mkdir").mockImplementationOnce((path) => {
    renameSync(rig.store, rig.path("disk"));
    mkdirSync(rig.store);
    return mkdir(path);
  });
  await expect(put()).rejects.toThrow(/may not be mounted/);
  expect(readdirSync(rig.store)).toEqual([]);
});

it("sweeps a temporary file that this writer could not remove, and spares one that it is using", async () => {
  const { rig, store, put } = await opened();
  vi.spyOn(disk, "unlink").mockRejectedValueOnce(new Error("EIO"));
  await put();
  await store.flush(transfer);
  expect(rig.temporaries()).toEqual(["w.0"]);
  const content = contentOf(jpeg());
  async function* chunks() {
    await store.sweep(() => false, transfer);
    expect(rig.temporaries()).toEqual(["w.1"]);
    yield* content.chunks();
  }
  expect(await store.put("cam/next.jpg", { ...content, chunks }, transfer)).toBe("stored");
});
