// What becomes of photos whose records have left Redis.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { QUEUE, Rig, sha256 } from "../rig.ts";
import { laptopOf, PRUNE, piecesOf, recordsIn, withoutStore } from "./support.ts";

it("keeps only recent records in Redis, and every photo within reach", { timeout: 180_000 }, async () => {
  const rig = await Rig.withRedis();
  const old = new Map(["a", "b", "c", "d"].map((name) => [name, readFileSync(rig.photo(`${name}.jpg`))]));
  await rig.json("sync");
  rig.photo("a.jpg");
  await rig.json("sync");
  rig.photos(2600, 20);
  await rig.json("sync");
  expect(await withoutStore(rig, "ls")).toMatchObject({ count: 2605, not_listed: 0 });
  expect(await rig.json(...PRUNE)).toMatchObject({ outcome: "ok", deleted: 2604 });
  for (const name of ["index", "versions", "objects:*", "files:*", "unwritten:*"]) {
    const keys = await rig.db.keys(`{${QUEUE}}:${name}`);
    // The last two are empty, and so gone, once the card is pruned and the manifest is written.
    if (!/^(files|unwritten)/.test(name)) expect(keys, name).toHaveLength(1);
    for (const key of keys) expect(await rig.db.hlen(key)).toBeLessThanOrEqual(2000);
  }

  expect(await withoutStore(rig, "ls")).toMatchObject({ count: 2000, not_listed: 605 });
  for (const command of ["get", "forget"])
    expect((await withoutStore(rig, command, "b.jpg")).hint).toMatch(/605 older photos.*--to/);
  expect(await rig.json("ls")).toMatchObject({ count: 2605, not_listed: 0 });
  expect(await rig.json("get", "b.jpg")).toMatchObject({ sha256: sha256(old.get("b")!) });
  expect(await rig.json("get", "a.jpg", "-o", "x")).toMatchObject({ version: 2 });

  // One name is reused, one photo comes back, and one is deleted and then has its name taken.
  rig.photo("a.jpg");
  rig.photo("b.jpg", old.get("b"));
  rmSync(join(rig.store, "cam/c.jpg"));
  rig.photo("c.jpg");
  expect(await rig.json("sync")).toMatchObject({ uploaded: 2, already_stored: 1 });
  const versions = (await rig.json("ls", "/a")).images.map(({ version, current }: any) => [version, current]);
  expect(versions.sort()).toEqual([
    [1, false],
    [2, false],
    [3, true],
  ]);
  expect(await rig.json("get", "cam/a.jpg", "-o", "x")).toMatchObject({ sha256: sha256(old.get("a")!) });
  expect(await withoutStore(rig, "get", "cam/a.jpg", "-o", "x")).toMatchObject({ outcome: "invalid" });
  expect(await rig.json("forget", "a.jpg")).toMatchObject({ outcome: "invalid" });
  expect(await rig.json("verify")).toMatchObject({
    checked: 2607,
    findings: [{ kind: "missing", name: "cam/c.jpg" }],
  });

  rmSync(join(rig.store, "cam/d.jpg"));
  expect(await rig.json("forget", "cam/c.jpg", "d.jpg")).toMatchObject({ forgotten: 2 });
  rig.photo("d.jpg", old.get("d"));
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 0 });
  expect(await rig.json("verify", "--repair")).toMatchObject({ outcome: "ok", checked: 2605, unindexed: 0 });

  // The first piece had the record of the first a.jpg, which has long left Redis.
  writeFileSync(piecesOf(rig)[0]!, "damaged");
  expect(await laptopOf(rig).json("ls")).toMatchObject({ count: 2605 });
});

it("writes a piece once it is full, without waiting for the end of the run", async () => {
  const rig = await Rig.withRedis();
  rig.photos(2000, 100, 3600);
  const worker = await rig.work();
  await expect
    .poll(() => piecesOf(rig).flatMap(recordsIn).length, { timeout: 50_000 })
    .toBeGreaterThanOrEqual(1000);
  worker.child.kill("SIGTERM");
  await worker.finished;
  expect(new Set(piecesOf(rig).flatMap((piece) => recordsIn(piece).map(({ key }) => key))).size).toBe(
    rig.storedNames().length,
  );
});
