import { chmodSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import {
  decodePiece,
  encodePiece,
  type ManifestRecord,
  pieceNamed,
} from "../../../src/optocam/manifest/piece.ts";
import { latestRecords } from "../../../src/optocam/manifest/read.ts";
import { Rig } from "../rig.ts";
import { keysOf, laptopOf, PRUNE, piecesOf, recordsIn, withoutStore } from "./support.ts";

const ABOUT = { sequence: 7, kind: "stored", writer: "3fa9c1d2" } as const;
const record = (more: Partial<ManifestRecord>): ManifestRecord => ({
  ...{
    key: "cam/a.jpg",
    sha256: "a".repeat(64),
    size: 1,
    stored_at: 1,
    image_id: "cam-3fa9c1/a.jpg",
    sequence: 1,
  },
  ...more,
});

it("reads a piece back whatever its names hold, and notices any changed byte", () => {
  const names = fc.string({ unit: "grapheme" }).map((text) => `cam/x${text.replace(/[/\0]/g, "\n")}`);
  const property = fc.property(fc.array(names), fc.nat(), (keys, at) => {
    const content = { records: keys.map((key) => record({ key })), replaces: [] };
    const { piece, bytes } = encodePiece(ABOUT, content);
    expect(pieceNamed(piece.name)).toEqual(piece);
    expect(decodePiece(piece, bytes, "cam")).toEqual(content);
    bytes[at % bytes.length] ^= 1;
    expect(decodePiece(piece, bytes, "cam")).toBeUndefined();
  });
  fc.assert(property, { seed: 1 });
});

it.each(["cam/../../etc/passwd", "/etc/passwd", "cam//a", "a.jpg"])(
  "refuses a piece with the key %s",
  (key) => {
    const { piece, bytes } = encodePiece(ABOUT, { records: [record({ key })], replaces: [] });
    expect(decodePiece(piece, bytes, "cam")).toBeUndefined();
  },
);

it("gives the same latest records in whatever order records are read, and however often", () => {
  const later = { key: "cam/a-bbbbbbbb.jpg", sha256: "b".repeat(64) };
  const history = [
    record({ sequence: 1, version: 5, current: true, taken_at: 10 }),
    record({ sequence: 2, version: 5, forgotten: true, taken_at: 10 }),
    record({ sequence: 3, version: 5, taken_at: 99 }),
    record({ sequence: 0, version: 5, current: true, taken_at: 10 }),
    // Its version is lower, as after Redis was wiped.
    record({ ...later, sequence: 4, version: 1, current: true }),
  ];
  const orders = fc.shuffledSubarray([...history, ...history], { minLength: 10 });
  const property = fc.property(orders, (records) => {
    const [current, earlier, ...more] = latestRecords(structuredClone(records));
    expect([current, earlier, more]).toMatchObject([
      { ...later, current: true },
      { current: false, taken_at: 10 },
      [],
    ]);
    expect(earlier?.forgotten).toBeUndefined();
  });
  fc.assert(property, { seed: 1 });
});

it("lets sha256sum check the store, odd names too", async () => {
  const rig = await Rig.withRedis();
  const names = ["a.jpg", "back\\slash.jpg", "new\nline.jpg", " *é\t\r\u001b.jpg", "sub/-b.jpg"];
  for (const name of names) rig.photo(name);
  await rig.json("sync");
  const sums = rig.write("sums", (await laptopOf(rig).run(["optocam", "ls", "--sha256sum"])).stdout);
  const check = () => rig.run(["sh", "-c", 'cd "$0" && sha256sum -c --strict "$1"', rig.store, sums]);
  const { code, stdout } = await check();
  expect([code, stdout.match(/: OK$/gm)?.length]).toEqual([0, names.length]);
  rig.write("store/cam/new\nline.jpg", "decayed");
  expect((await check()).code).toBe(1);
});

it("keeps a photo forgotten through a wipe, and lets a laptop forget one too", async () => {
  const rig = await Rig.withRedis();
  const [first = "", second = ""] = rig.photos(3);
  await rig.json("sync");
  for (const n of [1, 2]) rmSync(join(rig.store, `cam/Optocamzero_${n}.jpg`));
  expect(await withoutStore(rig, "forget", "Optocamzero_1.jpg")).toMatchObject({ forgotten: 1 });
  await rig.json("sync");
  expect(await laptopOf(rig).json("forget", "Optocamzero_2.jpg")).toMatchObject({
    forgotten: 1,
    redis: null,
  });
  expect(await rig.json("verify")).toMatchObject({ outcome: "ok", checked: 1 });
  chmodSync(second, 0o600);
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 0 });

  await rig.db.flushall();
  expect(await rig.json("verify")).toMatchObject({ outcome: "ok", checked: 1 });
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", uploaded: 0 });
  expect(rig.storedNames()).toEqual(["Optocamzero_3.jpg"]);
  await rig.json("enqueue", "--again", first);
  await rig.json("sync");
  expect(keysOf(await laptopOf(rig).json("ls"))).toEqual(["cam/Optocamzero_1.jpg", "cam/Optocamzero_3.jpg"]);
});

it("stores photos though the manifest cannot be written, and writes it later", async () => {
  const rig = await Rig.withRedis();
  const inTheWay = rig.write("store/cam/.optocam-manifest", "not a folder");
  rig.photos(2);
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok" });
  expect(rig.storedNames()).toHaveLength(2);
  rmSync(inTheWay);
  expect(await laptopOf(rig).json("verify")).toMatchObject({ outcome: "unreachable" });
  expect(await rig.json("sync")).toMatchObject({ queued: 0 });
  expect(await laptopOf(rig).json("verify")).toMatchObject({ outcome: "ok", checked: 2 });
});

it("reports a damaged piece, which a repair makes up for", async () => {
  const rig = await Rig.withRedis();
  for (const name of ["a.jpg", "b.jpg"]) {
    rig.photo(name);
    await rig.json("sync");
  }
  const [piece = ""] = piecesOf(rig);
  writeFileSync(piece, readFileSync(piece).subarray(0, 30));
  const laptop = laptopOf(rig);
  expect(await laptop.json("verify")).toMatchObject({ outcome: "failed", corrupt: 1, not_in_manifest: 1 });
  expect(await rig.json("verify", "--repair")).toMatchObject({ outcome: "ok", repaired: 1 });
  expect(await laptop.json("verify")).toMatchObject({ outcome: "ok", checked: 2, not_in_manifest: 0 });

  rmSync(join(piece, ".."), { recursive: true });
  rig.photo("c.jpg");
  await rig.json("sync");
  expect(await laptop.json("verify")).toMatchObject({ outcome: "ok", checked: 3 });
});

it("opens what f8fe365 stored, and writes all of it to the manifest at an idle sync", async () => {
  const rig = await Rig.withRedis();
  const text = readFileSync(join(import.meta.dirname, "f8fe365.json"), "utf8");
  const { hashes, files, listed } = JSON.parse(text.replaceAll("HOME", rig.home));
  for (const [key, fields] of Object.entries<object>(hashes)) await rig.db.hset(key, fields);
  mkdirSync(rig.path(".local/state/optocam"), { recursive: true, mode: 0o700 });
  for (const [name, content] of Object.entries<string>(files))
    if (!name.startsWith("photos/")) rig.write(name, content);
  const before = await rig.json("ls");
  expect(before.images).toEqual(
    expect.arrayContaining(listed.map((old: object) => expect.objectContaining(old))),
  );
  expect(before.count).toBe(5);
  expect(await rig.json("sync")).toMatchObject({ outcome: "ok", queued: 0 });
  expect(piecesOf(rig).flatMap(recordsIn)).toHaveLength(5);
  await rig.json(...PRUNE);
  const laptop = laptopOf(rig);
  expect((await laptop.json("ls")).images).toEqual(expect.arrayContaining(before.images));
  expect(await laptop.json("verify")).toMatchObject({ outcome: "ok", checked: 5 });
});
