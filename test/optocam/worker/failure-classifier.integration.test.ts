// The worker against a real directory store, behind which each test injects what a remote one can answer.
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { withWorkerContext } from "../../../src/optocam/library/worker-context.ts";
import { StallGuard } from "../../../src/optocam/stores/stall.ts";
import { PhotoRefused, type Store, StoreFault } from "../../../src/optocam/stores/store.ts";
import type { WorkerContext } from "../../../src/optocam/worker/run-session.ts";
import { syncOnce } from "../../../src/optocam/worker/sync.ts";
import { keysOf, laptopOf } from "../manifest/support.ts";
import { QUEUE, Rig } from "../rig.ts";

async function syncWith(
  rig: Rig,
  onPut: (key: string) => unknown,
  change: (store: Store) => void = () => {},
  overrides: { concurrency?: number; maxRetries?: number } = {},
) {
  vi.stubEnv("XDG_STATE_HOME", rig.path(".local/state"));
  onTestFinished(() => void vi.unstubAllEnvs());
  const options = {
    ...{ redis: rig.redis.socket, folder: rig.folder, to: rig.store, camera: "cam", consumer: "test" },
    ...{ concurrency: 4, retryDelay: 0, settle: 0, ...overrides },
  };
  function onStart(context: WorkerContext) {
    const { openStore } = context;
    context.openStore = async (writer) => {
      const store = await openStore(writer);
      const put = store.put.bind(store);
      store.put = async (key, ...rest) => {
        await onPut(key);
        return put(key, ...rest);
      };
      change(store);
      return store;
    };
  }
  return withWorkerContext(options, { onStart }, async (context) => {
    const never = new AbortController().signal;
    const error = await syncOnce(context, never, never).then(
      () => undefined,
      (error) => error,
    );
    return { error, ...context.totals.counts };
  });
}

const raise = (error: Error) => Promise.reject(error);
const retryCounts = async (rig: Rig) =>
  (await rig.json("pending")).entries.map((entry: any) => entry.retry_count);

describe("a failure of the store or of a photo", () => {
  it("a store that stays down uses no retries", async () => {
    const rig = await Rig.withRedis();
    rig.photos(6);
    const down = new StoreFault("500", { maybePhoto: true });
    expect(await syncWith(rig, () => raise(down))).toMatchObject({ error: down, failed: 0 });
    expect(await retryCounts(rig)).toEqual([0, 0, 0, 0, 0, 0]);
  });

  it("a short Retry-After is waited out", async () => {
    const rig = await Rig.withRedis();
    rig.photos(1);
    const times: number[] = [];
    const busy = () =>
      times.push(performance.now()) === 1 && raise(new StoreFault("429", { retryAfterMs: 600 }));
    expect(await syncWith(rig, busy)).toMatchObject({ error: undefined, uploaded: 1 });
    expect(times[1]! - times[0]!).toBeGreaterThanOrEqual(600);
  });

  it("a long Retry-After holds for the next sync too", async () => {
    const rig = await Rig.withRedis();
    rig.photos(1);
    const onPut = vi.fn(() => raise(new StoreFault("503", { retryAfterMs: 120_000 })));
    await syncWith(rig, onPut);
    expect((await syncWith(rig, onPut)).error.message).toMatch(/asked to be left alone/);
    expect(onPut).toHaveBeenCalledOnce();
  });

  it.each([new PhotoRefused("403", "no"), new StoreFault("500", { maybePhoto: true })])(
    "a photo that meets '$message' while others pass alone uses a retry",
    async (error) => {
      const rig = await Rig.withRedis();
      rig.photos(8);
      const result = await syncWith(rig, (key) => key.endsWith("_3.jpg") && raise(error));
      expect(result).toMatchObject({ error: undefined, uploaded: 7, failed: 1 });
      expect(await retryCounts(rig)).toEqual([1]);
    },
  );

  /** The good photo is stored before the others are first tried, so it cannot show that the store still works. */
  async function goodThenBad(bad: number) {
    const rig = await Rig.withRedis();
    rig.photo("good.jpg", undefined, 7200);
    await rig.optocam("enqueue", rig.folder);
    rig.photos(bad, 5000, 3600);
    const denied = new StoreFault("403", { maybePhoto: true });
    return { rig, denied, onPut: (key: string) => key.includes("Optocamzero_") && raise(denied) };
  }

  it.each([3, 5])("%i photos that keep failing after the last good one become dead letters", async (bad) => {
    const { rig, onPut } = await goodThenBad(bad);
    expect(await syncWith(rig, onPut, undefined, { concurrency: 1 })).toMatchObject({
      error: undefined,
      uploaded: 1,
      failed: bad,
    });
    expect(await retryCounts(rig)).toEqual(Array(bad).fill(1));
    // No other photo is stored in this sync.
    expect((await syncWith(rig, onPut, undefined, { maxRetries: 2 })).error).toBeUndefined();
    expect((await rig.json("dead")).entries).toHaveLength(bad);
  });

  it("a photo uses no retry for resets on a link that has also reset a sound photo", async () => {
    const rig = await Rig.withRedis();
    rig.photos(2);
    const resetsLeft = [1, 4];
    const reset = new StoreFault("reset", { maybePhoto: true, isLinkFault: true });
    const onPut = (key: string) =>
      key.endsWith(".jpg") && resetsLeft[key.endsWith("_1.jpg") ? 0 : 1]-- > 0 && raise(reset);
    expect(await syncWith(rig, onPut)).toMatchObject({ error: undefined, uploaded: 2, failed: 0 });
  });

  it("a store that fills up uses no retries though it takes a small probe, and gets its manifest", async () => {
    const { rig, denied, onPut } = await goodThenBad(3);
    const takeOnlySmall = (store: Store) => {
      const probe = store.probe.bind(store);
      store.probe = (transfer, size = 0) => (size < 5000 ? probe(transfer) : raise(denied));
    };
    expect(await syncWith(rig, onPut, takeOnlySmall, { concurrency: 1 })).toMatchObject({
      error: denied,
      uploaded: 1,
      failed: 0,
    });
    expect(await retryCounts(rig)).toEqual([0, 0, 0]);
    expect(keysOf(await laptopOf(rig).json("ls"))).toEqual(["cam/good.jpg"]);
  });

  it("the same refusal for photo after photo is the store's, and names the setting", async () => {
    const rig = await Rig.withRedis();
    rig.photos(50);
    const tooLarge = new PhotoRefused("413", "Too large.", { hint: "Raise client_max_body_size." });
    const { error } = await syncWith(rig, () => raise(tooLarge));
    expect(error).toMatchObject({ outcome: "unreachable", hint: tooLarge.hint });
    expect(new Set(await retryCounts(rig))).toEqual(new Set([0]));
  });

  it.each([
    { error: new PhotoRefused("EFBIG", "Too large."), bad: 70 },
    { error: new StoreFault("500", { maybePhoto: true }), bad: 12 },
  ])(
    "a run of photos that meet '$error.message' does not keep back those behind it",
    async ({ error, bad }) => {
      const rig = await Rig.withRedis();
      rig.photos(bad, 100, 7200);
      await rig.optocam("enqueue", rig.folder);
      rig.photo("good.jpg", undefined, 3600);
      for (let syncs = 0; syncs < 4 && rig.storedNames().length === 0; syncs++)
        await syncWith(rig, (key) => !key.endsWith("good.jpg") && raise(error));
      expect(rig.storedNames()).toEqual(["good.jpg"]);
      await rig.optocam("sync");
      await rig.expectAllStored();
    },
  );

  it("nothing is acknowledged that the store could not make durable", async () => {
    const rig = await Rig.withRedis();
    rig.photos(3);
    const { error } = await syncWith(
      rig,
      () => {},
      (store) => {
        store.flush = () => raise(new StoreFault("EIO"));
      },
    );
    expect(error.message).toBe("EIO");
    expect(await rig.json("ls")).toMatchObject({ count: 0 });
    expect(await rig.db.xlen(QUEUE)).toBe(3);
  });

  it("a frozen store ends the sync in time, and its photos are handed back", async () => {
    const rig = await Rig.withRedis();
    rig.photos(6);
    const began = Date.now();
    let puts = 0;
    const { error } = await syncWith(rig, () => ++puts > 2 && new Promise(() => {}));
    expect(error).toMatchObject({
      outcome: "unreachable",
      message: expect.stringContaining("has not responded"),
    });
    expect(Date.now() - began).toBeLessThan(15_000);
    expect(await retryCounts(rig)).toEqual([0, 0, 0, 0]);
  });

  it("a slow transfer is no stall", async () => {
    const slow = new StallGuard("store", { stallMs: 500 }).run(async ({ onProgress }) => {
      for (let n = 0; n < 20; n++) onProgress(await sleep(50, 1));
      return "done";
    });
    await expect(slow).resolves.toBe("done");
  });
});
