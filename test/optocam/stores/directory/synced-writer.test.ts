// A mount that takes writes at once and moves the bytes during fsync, as NFS and SMB do.
import { randomBytes } from "node:crypto";
import { openSync, readFileSync } from "node:fs";
import { expect, it, onTestFinished, vi } from "vitest";
import { disk } from "../../../../src/optocam/stores/directory/disk.ts";
import { SyncedWriter } from "../../../../src/optocam/stores/directory/synced-writer.ts";
import { STALL_MS } from "../../../../src/optocam/stores/stall.ts";
import { contentOf } from "../../../../src/optocam/stores/store.ts";
import { Sandbox } from "../../../support/sandbox.ts";
import { transfer } from "../contract.ts";

const { writev } = disk;
const photo = randomBytes(2_500_000);

function mount({ mostPerWrite = Infinity, latencyMs = 40 } = {}) {
  const box = new Sandbox();
  const link = { bytesPerMs: 0, now: 0, unsynced: 0 };
  let fsyncs: number[] = [];
  onTestFinished(() => void vi.restoreAllMocks());
  vi.spyOn(performance, "now").mockImplementation(() => link.now);
  vi.spyOn(disk, "writev").mockImplementation(async (fd, pieces, position) => {
    const written = await writev(fd, [Buffer.concat(pieces).subarray(0, mostPerWrite)], position);
    link.unsynced += written;
    return written;
  });
  vi.spyOn(disk, "fsync").mockImplementation(async () => {
    const ms = latencyMs + link.unsynced / link.bytesPerMs;
    fsyncs.push(ms);
    link.now += ms;
    link.unsynced = 0;
  });
  const fileWriter = new SyncedWriter(true);
  const content = { ...contentOf(photo), inMemory: [photo.subarray(0, 999_999), photo.subarray(999_999)] };
  /** Gives how long each fsync took. */
  return async (bytesPerSecond: number) => {
    link.bytesPerMs = bytesPerSecond / 1000;
    fsyncs = [];
    const path = box.path("photo");
    await fileWriter.fillAndClose(openSync(path, "w"), content, transfer);
    expect(readFileSync(path).equals(photo)).toBe(true);
    expect(link.unsynced).toBe(0);
    return fsyncs;
  };
}

it.each([5_000, 50_000, 200_000])(
  "never looks frozen on a mount that moves %i bytes a second",
  async (rate) => {
    expect(Math.max(...(await mount()(rate)))).toBeLessThan(STALL_MS / 2);
  },
);

it("syncs a photo only once when the mount has proved fast, and more often again when it slows", async () => {
  const copyAt = mount();
  await copyAt(50e6);
  expect(await copyAt(50e6)).toHaveLength(1);
  await copyAt(500e3);
  expect(Math.max(...(await copyAt(500e3)))).toBeLessThan(1200);
});

it.each([1000, 1500, 3000])("syncs a photo only once where every fsync takes %i ms", async (latencyMs) => {
  const copyAt = mount({ latencyMs });
  for (let warmUp = 0; warmUp < 5; warmUp++) await copyAt(50e6);
  expect(await copyAt(50e6)).toHaveLength(1);
});

it("goes on from where a short write ended", async () => {
  const copyAt = mount({ mostPerWrite: 700_001 });
  await copyAt(50e6);
  expect(await copyAt(50e6)).toHaveLength(1);
});
