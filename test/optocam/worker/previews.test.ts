import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { imageMeta } from "image-meta";
import { describe, expect, it } from "vitest";
import { decodePreview, drawPicture } from "../../../src/optocam/commands/shared/picture.ts";
import { realJpeg } from "../../support/real-jpeg.ts";
import { jpeg, Rig } from "../rig.ts";

const traced = (stderr: string, event: string) =>
  stderr
    .split("\n")
    .flatMap((line) => (line.includes(`event=${event}`) ? /\/(\S+\.jpg)/.exec(line)![1] : []));

async function previewOf(rig: Rig, ...args: string[]) {
  const result = await rig.json("get", "--preview", ...args, "-o", rig.path("got.jpg"));
  return { ...result, bytes: result.outcome === "ok" && readFileSync(rig.path("got.jpg")) };
}

describe("--previews", () => {
  it("sends each before any photo starts, newest first, and stores what it cannot preview", async () => {
    const rig = await Rig.withRedis();
    for (let n = 1; n <= 8; n++) rig.photo(`${n}.jpg`, realJpeg(1300, 980), 100 - n);
    rig.photo("odd.jpg", jpeg(), 200);
    rig.photo("clip.gif", "GIF89a;", 300);

    const { stderr } = await rig.optocam("sync", "--previews", "--trace");

    expect(traced(stderr, "previewed")).toEqual([8, 7, 6, 5, 4, 3, 2, 1].map((n) => `${n}.jpg`));
    expect(stderr.lastIndexOf("event=previewed")).toBeLessThan(stderr.indexOf("event=stored"));
    await rig.expectAllStored();
    const newest = await previewOf(rig, "--latest");
    expect(newest).toMatchObject({ image_id: expect.stringMatching(/\/8\.jpg$/), source: "preview" });
    expect(imageMeta(newest.bytes)).toMatchObject({ width: 650, height: 490 });
    expect(await previewOf(rig, "odd.jpg")).toMatchObject({ outcome: "invalid" });
    expect(await rig.db.keys("*:cache:*")).toHaveLength(8);
    expect(await rig.db.pttl((await rig.db.keys("*:cache:*"))[0])).toBeGreaterThan(0);
  });

  it("never serves the preview of an earlier photo of that name, nor of a forgotten one", async () => {
    const rig = await Rig.withRedis();
    rig.env.OPTOCAM_PREVIEWS = "on";
    rig.photo("a.jpg", realJpeg(64, 48));
    rig.photo("b.jpg", realJpeg(64, 48));
    await rig.optocam("sync");
    expect(await previewOf(rig, "a.jpg")).toMatchObject({ version: 1 });

    rig.photo("a.jpg", realJpeg(48, 64));
    await rig.run(["optocam", "sync"], { env: { OPTOCAM_PREVIEWS: "0" } });
    expect(await previewOf(rig, "a.jpg")).toMatchObject({ outcome: "invalid" });

    rmSync(join(rig.store, "cam/b.jpg"));
    expect((await rig.optocam("forget", "b.jpg")).code).toBe(0);
    expect(await previewOf(rig, "--latest")).toMatchObject({ outcome: "invalid" });
  });

  it("gives the newest photo whole if it can, and otherwise its preview", async () => {
    const rig = await Rig.withRedis();
    rig.photo("old.jpg", realJpeg(64, 48), 50);
    rig.photo("new.jpg", realJpeg(64, 48));
    await rig.optocam("sync", "--previews");
    expect(await rig.json("get", "--latest")).toMatchObject({ source: "store", path: rig.path("new.jpg") });
    delete rig.env.OPTOCAM_TO;
    expect(await rig.json("get", "--latest")).toMatchObject({
      source: "preview",
      path: rig.path("new.preview.jpg"),
    });
  });

  it("takes a key for the photo that is stored under it", async () => {
    const rig = await Rig.withRedis();
    for (const width of [64, 32]) {
      rig.photo("a.jpg", realJpeg(width, 48));
      await rig.optocam("sync", "--previews");
    }
    const later = rig.storedNames().find((name) => name !== "a.jpg");
    expect(imageMeta((await previewOf(rig, `cam/${later}`)).bytes)).toMatchObject({ width: 32 });
    expect(await previewOf(rig, "cam/a.jpg")).toMatchObject({ outcome: "invalid" });

    await rig.db.flushall();
    await rig.optocam("sync", "--previews");
    expect(await previewOf(rig, "a.jpg")).toMatchObject({ outcome: "ok" });
    expect(await previewOf(rig, "cam/a.jpg")).toMatchObject({ outcome: "invalid" });
  });

  it("gives the newest photo's preview while the store is away", async () => {
    const rig = await Rig.withRedis();
    rig.photo("a.jpg", realJpeg(64, 48));
    await rig.optocam("sync", "--previews");
    rmSync(rig.store, { recursive: true });
    expect(await rig.json("get", "--latest")).toMatchObject({ source: "preview" });
  });

  it("finds the newest photo in the manifest when Redis knows only older ones", async () => {
    const rig = await Rig.withRedis();
    rig.photo("old.jpg", jpeg(), 500);
    const newest = rig.photo("new.jpg");
    await rig.optocam("sync");
    rmSync(newest);
    await rig.db.flushall();
    await rig.optocam("sync");
    expect(await rig.json("get", "--latest")).toMatchObject({ key: "cam/new.jpg" });
  });

  it("turns a photo upright, and leaves its metadata behind", async () => {
    const rig = await Rig.withRedis();
    const exif = Buffer.from(
      "ffe100224578696600004d4d002a00000008000101120003000000010006000000000000",
      "hex",
    );
    const plain = realJpeg(64, 48);
    rig.photo("turned.jpg", Buffer.concat([plain.subarray(0, 2), exif, plain.subarray(2)]));
    await rig.optocam("sync", "--previews");
    const { bytes } = await previewOf(rig, "turned.jpg");
    expect(imageMeta(bytes)).toMatchObject({ width: 48, height: 64 });
    expect(bytes.includes("Exif")).toBe(false);
  });

  it("warns once, stores every photo and fails doctor if djpeg is missing", async () => {
    const rig = await Rig.withRedis();
    rig.photo("a.jpg", realJpeg(64, 48));
    rig.photo("b.jpg", realJpeg(64, 48));
    mkdirSync(rig.path("bin"));
    for (const name of ["optocam", "node", "nice", "sh"])
      symlinkSync(
        execFileSync("which", [name], { env: rig.env, encoding: "utf8" }).trim(),
        rig.path("bin", name),
      );
    const { stderr } = await rig.run(["optocam", "sync", "--previews"], { env: { PATH: rig.path("bin") } });
    expect(stderr.match(/apt install libjpeg-turbo-progs/g)).toHaveLength(1);
    await rig.expectAllStored();

    const doctor = (env = {}) => rig.run(["optocam", "doctor", "--previews"], { env });
    expect((await doctor({ PATH: rig.path("bin") })).stdout).toMatch(
      /FAILED +previews.*libjpeg-turbo-progs/s,
    );
    expect((await doctor()).stdout).toMatch(/ok +previews/);
  });
});

it.each([["--previews"], ["--cache-ttl=1h"]])(
  "keeps the newest of a burst in a full cache, with %s",
  async (flag) => {
    const rig = await Rig.withRedis();
    const photo = realJpeg(64, 48);
    const run = () => rig.optocam("sync", flag, "--cache-size", String(4 * photo.length));
    const cached = async () =>
      (await rig.db.keys("*:cache:*")).map((key) => Number(/(\d+)\.jpg/.exec(key)![1]));
    // Each run is one commit, so the older photos reach the cache last.
    for (const numbers of [[30, 29], Array.from({ length: 28 }, (_, n) => n + 1)]) {
      for (const n of numbers) rig.photo(`${n}.jpg`, photo, 100 - n);
      await run();
    }
    const kept = (await cached()).sort((a, b) => b - a);
    expect(kept.length).toBeGreaterThan(2);
    expect(kept.length).toBeLessThan(30);
    expect(kept).toEqual(kept.map((_, index) => 30 - index));
  },
);

describe("view", () => {
  it("draws the newest preview, dark on the left and light on the right", async () => {
    const rig = await Rig.withRedis();
    rig.photo("a.jpg", realJpeg(640, 480));
    await rig.optocam("sync", "--previews");
    const lines = (await rig.optocam("view")).stdout.trimEnd().split("\n");
    expect(lines.pop()).toMatch(/a\.jpg, taken/);
    expect(lines).toHaveLength(30);
    for (const line of lines) expect(line).toMatch(/^[ .].{78}[%@]$/);
  });

  it.each([
    [1, 1],
    [7, 200],
    [300, 3],
  ])("fits %i columns and %i rows", (columns, rows) => {
    const lines = drawPicture(decodePreview(realJpeg(64, 48)), { columns, rows }, false);
    expect(lines).not.toEqual([]);
    expect(lines.length).toBeLessThanOrEqual(rows);
    expect(Math.max(...lines.map((line) => line.length))).toBeLessThanOrEqual(columns);
  });

  it("follows each new photo of a running worker", async () => {
    const rig = await Rig.withRedis();
    await rig.work("--previews");
    const viewer = rig.start([
      "socat",
      "EXEC:optocam view --follow,pty,setsid,ctty",
      "STDIN,ignoreeof!!STDOUT",
    ]);
    await expect.poll(viewer.stdout).toContain("Waiting for a worker");
    for (const name of ["first.jpg", "second.jpg"]) {
      rig.photo(name, realJpeg(64, 48));
      await expect.poll(viewer.stdout).toContain(name);
    }
    expect(viewer.stdout()).toContain("▀");
  });
});
