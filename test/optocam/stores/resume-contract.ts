// What every store that can resume an upload promises.
import { randomBytes } from "node:crypto";
import { closeSync, openSync, utimesSync, writeSync } from "node:fs";
import { expect, it, onTestFinished, vi } from "vitest";
import { type Content, contentOf, type Store, StoreFault } from "../../../src/optocam/stores/store.ts";
import { contents, jpeg, Rig } from "../rig.ts";
import { listed, storedIn, storeOf, transfer } from "./contract.ts";

const KEY = "cam/clip.gif";
const SIZE = 12_000_000;
const CUT_AT = 11_000_000;
/** Two of S3's or Nextcloud's parts. */
const KEPT = 10 * 1024 * 1024;
const TAKEN_MS = Date.UTC(2019, 4);

export interface ResumingStore {
  /** Points the rig at an empty store. */
  prepare(rig: Rig): unknown;
  /** Changes a few bytes in the first 5 MiB of the one partial upload, as a power cut might. */
  damagePart(rig: Rig, part: string): unknown;
  /** How many bytes the store holds of the one partial upload. By default, the size of its file. */
  heldBytes?(rig: Rig): Promise<number | undefined> | number;
  keepsDates?: boolean;
  /** False where the server itself removes abandoned parts. */
  isSwept?: boolean;
}

export function zeroSomeBytes(path: string): void {
  const fd = openSync(path, "r+");
  writeSync(fd, Buffer.alloc(4096), 0, 4096, 3_000_000);
  closeSync(fd);
}

/** Content that counts the bytes that are taken for sending, and fails like a link once `cutAt` is reached. */
function watched(bytes: Buffer, cutAt = Number.POSITIVE_INFINITY) {
  const whole = { ...contentOf(bytes), mtimeMs: TAKEN_MS };
  const content: Content & { sent: number } = {
    ...whole,
    sent: 0,
    unthrottled: whole,
    async *chunks(from = 0) {
      for (let at = from; at < bytes.length; at += 65_536) {
        if (at >= cutAt) throw new StoreFault("cut");
        const chunk = bytes.subarray(at, at + 65_536);
        content.sent += chunk.length;
        yield chunk;
      }
    },
  };
  return content;
}

export function resumeContract(store: ResumingStore): void {
  const { prepare, damagePart, keepsDates = true, isSwept = true } = store;
  const observers = new WeakMap<Rig, Promise<Store>>();
  async function parts(rig: Rig) {
    const observer = observers.get(rig) ?? storeOf(rig);
    observers.set(rig, observer);
    return (await listed(await observer, "cam/.optocam-tmp")).filter(({ key }) => key.includes("-part."));
  }

  const heldBytes = async (rig: Rig) =>
    (await (store.heldBytes ? store.heldBytes(rig) : parts(rig).then(([part]) => part?.size))) ?? 0;

  /** Leaves a part, and opens the store again as a later process of the same camera. */
  async function interrupted() {
    const rig = new Rig();
    await prepare(rig);
    const bytes = randomBytes(SIZE);
    await expect((await storeOf(rig, "c1-1")).put(KEY, watched(bytes, CUT_AT), transfer)).rejects.toThrow(
      "cut",
    );
    // A server may still be writing what it had received.
    await expect.poll(() => heldBytes(rig)).toBeGreaterThanOrEqual(KEPT);
    const later = await storeOf(rig, "c1-2");
    await later.sweep(() => true, transfer);
    expect(await storedIn(rig)).toEqual({});
    return { rig, bytes, store: later };
  }

  it("resumes an upload, and sends only the rest", async () => {
    const { rig, bytes, store } = await interrupted();
    const content = watched(bytes);
    const onResume = vi.fn();
    expect(await store.put(KEY, content, { ...transfer, onResume })).toBe("stored");
    await store.flush(transfer);
    expect(content.sent).toBeLessThanOrEqual(SIZE - KEPT);
    expect(onResume.mock.calls).toEqual([[SIZE - content.sent]]);
    expect(await storedIn(rig)).toEqual({ "clip.gif": content.sha256 });
    expect((await store.stat(KEY, transfer))?.mtimeMs === TAKEN_MS).toBe(keepsDates);
    expect(await parts(rig)).toEqual([]);
  });

  it("never stores what a power cut has damaged in a part", async () => {
    const { rig, bytes, store } = await interrupted();
    await damagePart(rig, (await parts(rig))[0]?.key);
    const content = watched(bytes);
    expect(await store.put(KEY, content, transfer)).toBe("stored");
    expect(await storedIn(rig)).toEqual({ "clip.gif": content.sha256 });
  });

  it("starts again with a file that has changed", async () => {
    const { rig, bytes, store } = await interrupted();
    bytes[5] ^= 1;
    const content = watched(bytes);
    expect(await store.put(KEY, content, transfer)).toBe("stored");
    expect(content.sent).toBeGreaterThanOrEqual(SIZE);
    expect(await storedIn(rig)).toEqual({ "clip.gif": content.sha256 });
    await store.flush(transfer);
    await store.sweep(() => false, transfer, { dropParts: true });
    expect(await parts(rig)).toEqual([]);
  });

  if (isSwept) {
    it("sweeps its own camera's part after a week, and no other's", async () => {
      const { rig, store } = await interrupted();
      await (await storeOf(rig, "c2-1")).sweep(() => true, transfer, { dropParts: true });
      expect(await parts(rig)).toHaveLength(1);
      const now = Date.now();
      const clock = vi.spyOn(Date, "now").mockImplementation(() => now + 8 * 24 * 3600_000);
      onTestFinished(() => clock.mockRestore());
      await store.sweep(() => false, transfer);
      clock.mockRestore();
      expect(await parts(rig)).toEqual([]);
    });
  }

  it("goes on where a killed sync was", async () => {
    const rig = await Rig.withRedis();
    await prepare(rig);
    utimesSync(rig.photo("clip.jpg", jpeg(SIZE)), TAKEN_MS / 1000, TAKEN_MS / 1000);
    const sync = rig.start(["optocam", "sync", "--bwlimit", "4M"]);
    await expect.poll(() => heldBytes(rig), { interval: 100 }).toBeGreaterThan(5_000_000);
    sync.child.kill("SIGKILL");
    expect((await sync.finished).code).toBeNull();
    expect(await storedIn(rig)).toEqual({});
    expect(await rig.json("sync", "--bwlimit", "30M")).toMatchObject({ outcome: "ok", uploaded: 1 });
    expect(await storedIn(rig)).toEqual(contents(rig.folder));
    expect(await parts(rig)).toEqual([]);
  });
}
