// What the index knows of stored photos: their dates, the earlier photos of a name, and what was forgotten.
import { chmodSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { scannedId } from "../../../src/optocam/queue/stored-photos.ts";
import { candidateKeys } from "../../../src/optocam/stores/place.ts";
import { PRUNE } from "../manifest/support.ts";
import { contents, jpeg, QUEUE, Rig, sha256 } from "../rig.ts";

const MAY = new Date("2021-05-06T07:08:09.250Z");
const JUNE = new Date("2021-06-07T08:09:10.500Z");

/** Takes a photo and syncs. Gives its hash. */
async function shoot(rig: Rig, name: string, date: Date): Promise<string> {
  const bytes = jpeg();
  utimesSync(rig.photo(name, bytes), date, date);
  expect(await rig.json("sync")).toMatchObject({ uploaded: 1 });
  return sha256(bytes);
}

const listed = async (rig: Rig) => (await rig.json("ls")).images;
const storedDate = (rig: Rig, key: string) => statSync(join(rig.store, key)).mtime;

/** Leaves the records and the store as the first release did: with no dates, and no image IDs on objects. */
async function makeOld(rig: Rig): Promise<void> {
  const [objects = ""] = await rig.db.keys(`{${QUEUE}}:objects:*`);
  for (const [key, json] of Object.entries(await rig.db.hgetall(objects))) {
    const { sha256, size, stored_at } = JSON.parse(json);
    await rig.db.hset(objects, key, JSON.stringify({ sha256, size, stored_at }));
    utimesSync(join(rig.store, key), new Date(), new Date());
  }
  for (const [id, json] of Object.entries(await rig.db.hgetall(`{${QUEUE}}:index`))) {
    await rig.db.hset(`{${QUEUE}}:index`, id, JSON.stringify({ ...JSON.parse(json), taken_at: undefined }));
  }
}

describe("a photo's date", () => {
  it("is listed and got after the card is pruned, from the cache too", async () => {
    const rig = await Rig.withRedis();
    await shoot(rig, "a.jpg", MAY);
    await rig.json(...PRUNE);
    expect(await listed(rig)).toMatchObject([{ taken_at: MAY.toISOString() }]);
    expect((await rig.optocam("ls")).stdout).toContain("2021-05-06T07:08:09Z");
    for (const source of ["store", "cache"]) {
      const got = await rig.json("get", "a.jpg", "--cache-ttl", "1h", "-o", `${source}.jpg`);
      expect(got).toMatchObject({ source, taken_at: MAY.toISOString() });
      expect(statSync(got.path).mtime).toEqual(MAY);
    }
  });

  it("outlives a copy of the card that loses it, and a wiped Redis", async () => {
    const rig = await Rig.withRedis();
    await shoot(rig, "a.jpg", MAY);
    rig.photo("a.jpg", readFileSync(join(rig.folder, "a.jpg")));
    expect(await rig.json("sync")).toMatchObject({ already_stored: 1 });
    expect(await listed(rig)).toMatchObject([{ taken_at: MAY.toISOString() }]);
    await rig.db.flushall();
    for (const _ of ["rebuilds the index", "finds it whole"])
      expect(await rig.json("verify", "--repair")).toMatchObject({ outcome: "ok", dated: 0 });
    expect(storedDate(rig, "cam/a.jpg")).toEqual(MAY);
    await rig.json(...PRUNE);
    await rig.db.flushall();
    await rig.json("verify", "--repair");
    expect(await listed(rig)).toMatchObject([{ taken_at: MAY.toISOString() }]);
  });

  it("is given back to the first release's copies, also where the photo was pruned or its name reused", async () => {
    const rig = await Rig.withRedis();
    await shoot(rig, "pruned.jpg", MAY);
    await shoot(rig, "reused.jpg", MAY);
    await rig.json(...PRUNE);
    await shoot(rig, "kept.jpg", JUNE);
    await makeOld(rig);
    await shoot(rig, "reused.jpg", JUNE);
    const dates = [JUNE, MAY, JUNE, MAY];
    const photos = await listed(rig);
    expect(photos.map(({ taken_at }: any) => new Date(taken_at))).toEqual(dates);
    expect(await rig.json("verify")).toMatchObject({ outcome: "ok", dated: 0 });
    expect(await rig.json("verify", "--repair")).toMatchObject({ outcome: "ok", dated: 3, undated: 0 });
    expect(photos.map(({ key }: any) => storedDate(rig, key))).toEqual(dates);
    expect(await rig.json("verify", "--repair")).toMatchObject({ dated: 0 });
  });
});

describe("a reused name", () => {
  it.each(["today's", "the first release's"])(
    "hides no photo from ls and get, in %s records",
    async (records) => {
      const rig = await Rig.withRedis();
      const hashes = [];
      for (const date of [MAY, JUNE, JUNE]) hashes.push(await shoot(rig, "a.jpg", date));
      await rig.xadd("foreign", rig.photo("b.jpg"));
      await rig.json("sync");
      if (records !== "today's") await makeOld(rig);
      const photos = await listed(rig);
      expect(Object.fromEntries(photos.map(({ key, sha256 }: any) => [key, sha256]))).toEqual(
        Object.fromEntries(Object.entries(rig.stored()).map(([name, hash]) => [`cam/${name}`, hash])),
      );
      expect(photos.map(({ current }: any) => current)).toEqual([true, true, false, false]);
      expect(new Set(photos.map(({ image_id }: any) => image_id)).size).toBe(2);
      for (const photo of photos) {
        await rig.json("get", photo.key, "-o", "got.jpg", "--cache-ttl", "1h");
        expect(sha256(readFileSync(rig.path("got.jpg")))).toBe(photo.sha256);
      }
      expect(await rig.json("get", "a.jpg")).toMatchObject({ sha256: hashes[2] });
      expect(await rig.json("get", `a-${hashes[1]?.slice(0, 8)}.jpg`)).toMatchObject({ sha256: hashes[1] });
      expect(await rig.json("refresh", "cam/a.jpg")).toMatchObject({ outcome: "invalid" });
    },
  );

  it("does not cover up that the earlier photo has left the store", async () => {
    const rig = await Rig.withRedis();
    await shoot(rig, "a.jpg", MAY);
    rmSync(join(rig.store, "cam/a.jpg"));
    await shoot(rig, "a.jpg", JUNE);
    expect(await rig.json("verify")).toMatchObject({ findings: [{ kind: "missing", name: "cam/a.jpg" }] });
  });

  it("leaves an earlier photo within reach in an earlier store", async () => {
    const rig = await Rig.withRedis();
    const first = await shoot(rig, "a.jpg", MAY);
    mkdirSync(rig.path("second"));
    rig.env.OPTOCAM_TO = rig.path("second");
    const second = await shoot(rig, "a.jpg", JUNE);
    expect(await listed(rig)).toMatchObject([{ sha256: second }, { sha256: first }]);
    expect(await rig.json("get", "cam/a.jpg", "-o", "x")).toMatchObject({ sha256: second });
    expect(await rig.json("get", "cam/a.jpg", "-o", "x", "--to", rig.store)).toMatchObject({ sha256: first });
  });

  it("keeps the photos of cameras of one name apart, through a repair too", async () => {
    const rig = await Rig.withRedis();
    const other = rig.neighbour();
    const hashes = [await shoot(rig, "a.jpg", MAY), await shoot(other, "a.jpg", JUNE)];
    expect(await rig.json("verify", "--repair")).toMatchObject({ outcome: "ok", unindexed: 0 });
    expect((await listed(rig)).map(({ sha256 }: any) => sha256).sort()).toEqual(hashes.toSorted());
    expect(await other.json("get", "cam/a.jpg")).toMatchObject({ sha256: hashes[0] });
  });

  it("can be read back from every key that a photo may get", () => {
    const camera = { id: "3fa9c1d2", name: "cam" };
    const paths = fc.stringMatching(/^([a-f0-9-]{1,9}\/)?[a-f0-9_-]{1,12}(\.[a-z0-9]{1,4}){0,2}$/);
    const property = fc.property(paths, (path) => {
      const hash = sha256(Buffer.from(path));
      for (const key of candidateKeys(`cam/${path}`, hash))
        expect(scannedId({ camera }, key, hash)).toBe(`cam-3fa9c1/${path}`);
    });
    fc.assert(property, { seed: 1 });
  });
});

describe("a photo that was deleted from the store", () => {
  async function deletedFromStore() {
    const rig = await Rig.withRedis();
    const [path = ""] = rig.photos(2);
    await rig.json("sync", "--cache-ttl", "1h");
    rmSync(join(rig.store, "cam/Optocamzero_1.jpg"));
    return { rig, path };
  }

  it("is sent again by enqueue --again, which a plain enqueue names", async () => {
    const { rig, path } = await deletedFromStore();
    expect((await rig.optocam("enqueue", path)).stdout).toMatch(/known already.*--again/);
    expect(await rig.json("enqueue", "--again", rig.folder)).toMatchObject({ queued: 2 });
    expect(await rig.json("enqueue", "--again", path)).toMatchObject({ queued: 0, known: 1 });
    expect(await rig.json("sync")).toMatchObject({ uploaded: 1, already_stored: 1 });
    await rig.expectAllStored();
  });

  it("is not taken for stored when its file is hashed again", async () => {
    const { rig, path } = await deletedFromStore();
    chmodSync(path, 0o600);
    expect(await rig.json("sync")).toMatchObject({ uploaded: 1 });
    await rig.expectAllStored();
  });

  it("once forgotten fails no check, is sent to no store, and stays on the card", async () => {
    const { rig, path } = await deletedFromStore();
    expect((await rig.json("verify")).hint).toContain("optocam forget");
    expect(await rig.json("forget", "Optocamzero_1.jpg", "typo.jpg")).toMatchObject({ outcome: "invalid" });
    expect(await listed(rig)).toHaveLength(2);
    expect(await rig.json("forget", "Optocamzero_1.jpg")).toMatchObject({ outcome: "ok", forgotten: 1 });
    expect(await listed(rig)).toMatchObject([{ key: "cam/Optocamzero_2.jpg" }]);
    expect((await rig.json("get", "Optocamzero_1.jpg")).message).toMatch(/forgotten/);
    mkdirSync(rig.path("second"));
    for (const store of [rig.store, rig.path("second")]) {
      rig.env.OPTOCAM_TO = rig.store = store;
      chmodSync(path, 0o600);
      for (const command of [["verify", "--repair"], ["sync"], ["verify"]])
        expect(await rig.json(...command)).toMatchObject({ outcome: "ok" });
      expect(await rig.json("sync")).toMatchObject({ queued: 0 });
      expect(rig.storedNames()).toEqual(["Optocamzero_2.jpg"]);
    }
    expect(await rig.json(...PRUNE)).toMatchObject({ outcome: "ok", deleted: 1, kept: 1, not_stored: 0 });

    await rig.json("enqueue", "--again", path);
    expect(await rig.json("sync")).toMatchObject({ uploaded: 1 });
    expect(await listed(rig)).toHaveLength(2);
    expect(await rig.json(...PRUNE)).toMatchObject({ deleted: 1 });
    expect(contents(rig.folder)).toEqual({});
  });

  it("is forgotten alone, and only by its key, when its name was reused", async () => {
    const rig = await Rig.withRedis();
    await shoot(rig, "a.jpg", MAY);
    const later = await shoot(rig, "a.jpg", JUNE);
    rmSync(join(rig.store, "cam/a.jpg"));
    expect(await rig.json("forget", "a.jpg")).toMatchObject({ outcome: "invalid" });
    for (const _ of ["once", "again"])
      expect(await rig.json("forget", "cam/a.jpg")).toMatchObject({ forgotten: 1 });
    expect(await listed(rig)).toMatchObject([{ sha256: later }]);
    expect(await rig.json("verify")).toMatchObject({ outcome: "ok", checked: 1 });
    await shoot(rig, "a.jpg", JUNE);
    expect(await listed(rig)).toHaveLength(2);
  });
});

it("names a photo that was pruned before a change of store, until it is copied over", async () => {
  const rig = await Rig.withRedis();
  await shoot(rig, "old.jpg", MAY);
  await rig.json(...PRUNE);
  await shoot(rig, "both.jpg", MAY);
  renameSync(rig.store, rig.path("moved"));
  mkdirSync(rig.store);
  expect(await rig.json("sync", "--new-store")).toMatchObject({ uploaded: 1 });
  const store = expect.stringContaining("store");
  expect(await listed(rig)).toMatchObject([
    { earlier_store: null },
    { key: "cam/old.jpg", earlier_store: store },
  ]);
  expect((await rig.optocam("ls")).stdout).toContain("cam/old.jpg (only in an earlier store)");
  expect((await rig.json("get", "old.jpg")).message).toContain("earlier store");
  expect(await rig.json("verify", "--repair")).toMatchObject({
    outcome: "ok",
    in_earlier_stores: [{ key: "cam/old.jpg", store }],
  });
  expect((await rig.optocam("verify")).stdout).toMatch(/only in an earlier store.*cam\/old.jpg/s);

  renameSync(rig.path("moved/cam/old.jpg"), join(rig.store, "cam/old.jpg"));
  expect(await rig.json("verify", "--repair")).toMatchObject({ outcome: "ok", in_earlier_stores: [] });
  expect(await listed(rig)).toMatchObject([{ earlier_store: null }, { earlier_store: null }]);
});
