// A disk that goes away between two system calls.
import { mkdirSync, readdirSync, renameSync, symlinkSync } from "node:fs";
import { expect, it, onTestFinished, vi } from "vitest";
import { disk } from "../../../../src/optocam/stores/directory/disk.ts";
import { isOnRemoteMount } from "../../../../src/optocam/stores/directory/mounts.ts";
import { open } from "../../../../src/optocam/stores/directory/open.ts";
import { contentOf } from "../../../../src/optocam/stores/store.ts";
import { jpeg, Rig } from "../../rig.ts";
import { transfer } from "../contract.ts";

async function opened() {
  const rig = new Rig();
  vi.stubEnv("XDG_STATE_HOME", rig.path("state"));
  onTestFinished(() => void vi.unstubAllEnvs().restoreAllMocks());
  rig.write("store/cam/old.jpg", jpeg());
  const store = await open(rig.store, { camera: "cam", writer: "w", access: "write" });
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

it.each(["EINVAL", "ENOENT"])(
  "blames the name when the disk answers %s to it, as exFAT does",
  async (code) => {
    const { put } = await opened();
    for (const call of ["link", "rename"] as const)
      vi.spyOn(disk, call).mockRejectedValue(Object.assign(new Error(code), { code }));
    await expect(put()).rejects.toMatchObject({ outcome: "failed", isCertain: true });
  },
);

it("fails any number of photos whose names the disk cannot hold", async () => {
  const rig = await Rig.withRedis();
  rig.write("store/cam/trip", "a file where a folder should go");
  for (const name of "abcd") rig.photo(`trip/${name}.jpg`);
  expect(await rig.json("sync")).toMatchObject({ outcome: "failed", failed: 4 });
});

it("finds a network mount behind links, without entering it", () => {
  const rig = new Rig();
  const mounted = [{ point: rig.path("nas"), type: "nfs4" }];
  symlinkSync("../nas/photos", rig.path("store/inner"));
  symlinkSync(rig.path("store/inner"), rig.path("outer"));
  symlinkSync("loop", rig.path("loop"));
  const answers = ["outer/2027", "store", "loop"].map((path) => isOnRemoteMount(rig.path(path), mounted));
  expect(answers).toEqual([true, false, false]);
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
