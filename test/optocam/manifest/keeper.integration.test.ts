// Several writers, and a store that fails at any step.
import { mkdirSync, readdirSync } from "node:fs";
import { expect, it } from "vitest";
import { ManifestFolder } from "../../../src/optocam/manifest/folder.ts";
import { ManifestKeeper } from "../../../src/optocam/manifest/keeper.ts";
import { MERGE_AT } from "../../../src/optocam/manifest/merge.ts";
import { Manifest } from "../../../src/optocam/manifest/read.ts";
import { recordRepairs } from "../../../src/optocam/queue/catalog.ts";
import { registerCamera } from "../../../src/optocam/queue/fleet.ts";
import { manifestState } from "../../../src/optocam/queue/manifest-state.ts";
import { connect } from "../../../src/optocam/queue/redis/connection.ts";
import { openStore } from "../../../src/optocam/stores/open.ts";
import { StallGuard } from "../../../src/optocam/stores/stall.ts";
import { type Store, StoreFault } from "../../../src/optocam/stores/store.ts";
import { seededRandom } from "../../support/campaign.ts";
import { GROUP, QUEUE, Rig, sha256 } from "../rig.ts";
import { piecesOf } from "./support.ts";

const camera = { id: "3fa9c1d2aabbccdd", name: "cam" };

async function setUp() {
  const rig = await Rig.withRedis();
  rig.write("store/.optocam-store", '{"format":1,"id":"0123456789abcdef"}');
  mkdirSync(rig.path("store/cam"));
  const redis = await connect(rig.redis.socket);
  rig.defer(() => redis.close());
  const store = await openStore(rig.store, { camera: "cam", writer: "test", access: "read" });
  const queue = {
    ...(await registerCamera({ redis, stream: QUEUE, group: GROUP }, camera)),
    storeId: store.id,
  };
  let added = 0;
  return {
    rig,
    store,
    inRedis: async () => (await manifestState(queue)).objects,
    /** Records photos that are not on the card. */
    add(count: number) {
      const repairs = Array.from({ length: count }, () => ({
        imageId: `cam-3fa9c1/${++added}.jpg`,
        stored: { key: `cam/${added}.jpg`, sha256: sha256(Buffer.from(`${added}`)), size: 1, written: false },
      }));
      return recordRepairs(queue, { repairs, storeId: store.id, store: store.label });
    },
    update(changes: Partial<Store> = {}) {
      const parts = { queue, camera, guard: new StallGuard("store"), photoFolder: rig.folder };
      const changed = Object.assign(Object.create(store), changes);
      return new ManifestKeeper({ ...parts, store: changed }).update(new AbortController().signal);
    },
    inManifest: async () =>
      [...(await Manifest.read(new ManifestFolder(store, "cam"))).pages()].flat().length,
  };
}

it("keeps every record and few pieces while two writers fail at random", async () => {
  const { rig, store, add, update, inManifest } = await setUp();
  const random = seededRandom(1);
  const failing =
    <Args extends unknown[], Result>(step: (...args: Args) => Promise<Result>) =>
    async (...args: Args) => {
      if (random.chance(0.03)) throw new StoreFault("before");
      const result = await step.apply(store, args);
      if (random.chance(0.03)) throw new StoreFault("after");
      return result;
    };
  const faults = { put: failing(store.put), flush: failing(store.flush), remove: failing(store.remove) };
  const write = () => update(faults).catch((error) => expect(error).toBeInstanceOf(StoreFault));
  for (let round = 0; round < 50; round++) await Promise.all([add(1), write(), add(1), write()]);
  await update();
  expect(await inManifest()).toBe(100);
  expect(piecesOf(rig).length).toBeLessThan(2 * MERGE_AT);
});

it("removes at the next merge the pieces that it could not remove at this one", async () => {
  const { rig, add, update, inManifest } = await setUp();
  const away = { remove: () => Promise.reject(new StoreFault("away")) };
  for (let round = 0; round < 2 * MERGE_AT - 1; round++) {
    await add(1);
    await update(round < MERGE_AT ? away : {});
  }
  expect(piecesOf(rig)).toHaveLength(1);
  expect(await inManifest()).toBe(2 * MERGE_AT - 1);
});

it("reads few pieces even where none may be deleted", async () => {
  const { rig, store, add, update } = await setUp();
  for (let round = 0; round < 2 * MERGE_AT + 2; round++) {
    await add(1);
    await update({ remove: () => Promise.reject(new StoreFault("denied", { status: 403 })) });
  }
  let reads = 0;
  const read: Store["read"] = (...args) => store.read(...args).finally(() => reads++);
  const manifest = await Manifest.read(
    new ManifestFolder(Object.assign(Object.create(store), { read }), "cam"),
  );
  expect([...manifest.pages()].flat()).toHaveLength(2 * MERGE_AT + 2);
  expect(reads).toBeLessThan(MERGE_AT);
  expect(readdirSync(rig.path("store/cam/.optocam-manifest")).length).toBeLessThan(2 * MERGE_AT + 6);
});

it("drops no record when a store reports success and keeps nothing", async () => {
  const { add, update, inRedis, inManifest } = await setUp();
  await add(2600);
  await expect(update({ put: async () => "stored" })).rejects.toThrow(/does not hold/);
  expect(await inRedis()).toBe(2600);
  await update();
  expect([await inRedis(), await inManifest()]).toEqual([2000, 2600]);
});
