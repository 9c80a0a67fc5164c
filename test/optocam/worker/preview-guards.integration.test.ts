// What keeps a preview from showing the wrong photo, and from costing more than it saves.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { chmodSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { imageMeta } from "image-meta";
import { expect, it, onTestFinished, vi } from "vitest";
import { makePreview, NoPreview } from "../../../src/optocam/photos/make-preview.ts";
import { findPreview, publishPreview, readPreview } from "../../../src/optocam/queue/previews.ts";
import { connect } from "../../../src/optocam/queue/redis/connection.ts";
import { realJpeg } from "../../support/real-jpeg.ts";
import { Sandbox } from "../../support/sandbox.ts";
import { GROUP, QUEUE, Rig } from "../rig.ts";

const previewOf = (photo: Buffer, sandbox = new Sandbox()) =>
  makePreview(sandbox.write("photo.jpg", photo), new AbortController().signal);

const greyJpeg = (width: number, height: number, pixels: Uint8Array, ...options: string[]) =>
  execFileSync("cjpeg", options, {
    input: Buffer.concat([Buffer.from(`P5 ${width} ${height} 255\n`), pixels]),
    maxBuffer: 1e8,
  });

it("keeps the later photo's preview when a slow worker brings the earlier one's", async () => {
  const rig = await Rig.withRedis();
  for (const width of [64, 32]) {
    rig.photo("a.jpg", realJpeg(width, 48));
    await rig.optocam("sync", "--previews");
  }
  const queue = { redis: await connect(rig.redis.socket), stream: QUEUE, group: GROUP };
  rig.defer(() => queue.redis.close());
  const later = await findPreview(queue, {});
  if (!later) throw new Error("There is no preview.");
  const item = { ttlMs: 60_000, budgetBytes: 1e6, size: 3, takenAt: later.takenAt };
  const earlier = { imageId: later.imageId, version: later.version - 1, name: "a.jpg", item };
  expect(await publishPreview(queue, earlier, Buffer.from("old"))).toBe("outdated");
  expect(imageMeta((await readPreview(queue, later))!)).toMatchObject({ width: 32 });
});

it("drops the preview of a photo that changed while it was being made", async () => {
  const rig = await Rig.withRedis();
  const photo = rig.photo("a.jpg", realJpeg(64, 48));
  const next = rig.write("next.jpg", realJpeg(32, 48));
  const djpeg = execFileSync("which", ["djpeg"], { encoding: "utf8" }).trim();
  const changeOnce = `echo >> '${rig.path("runs")}'; cmp -s '${next}' '${photo}' || cat '${next}' > '${photo}'`;
  chmodSync(rig.write("bin/djpeg", `#!/bin/sh\n${changeOnce}\nexec '${djpeg}' "$@"\n`), 0o755);
  rig.env.PATH = `${rig.path("bin")}:${rig.env.PATH}`;
  const { stderr } = await rig.optocam("sync", "--previews", "--trace");
  const runs = readFileSync(rig.path("runs")).length;
  expect(stderr.match(/event=previewed/g) ?? []).toHaveLength(runs - 1);
});

it("makes none of over 256 KiB", async () => {
  // Black and white squares of four pixels, each of which becomes one pixel of the preview.
  const specks = randomBytes(850 * 850).map((byte) => (byte & 1) * 255);
  const row = (y: number) => Buffer.alloc(3400).map((_, x) => specks[850 * y + (x >> 2)]);
  const pixels = Buffer.concat(Array.from({ length: 850 }, (_, y) => Array(4).fill(row(y))).flat());
  const size = previewOf(greyJpeg(3400, 3400, pixels)).then(({ length }) => length);
  await expect(size).rejects.toThrow("too large");
});

it("decodes a progressive photo only if that fits in 32 MB", async () => {
  // Its decoder holds two bytes for each grey pixel.
  const photo = (height: number, ...options: string[]) =>
    greyJpeg(4000, height, Buffer.alloc(4000 * height, 128), ...options);
  expect(imageMeta(await previewOf(photo(3600, "-progressive")))).toMatchObject({ width: 500 });
  expect(imageMeta(await previewOf(photo(4400)))).toMatchObject({ width: 500 });
  await expect(previewOf(photo(4400, "-progressive"))).rejects.toThrow(NoPreview);
});

it("gives the decoder at most 20 s of CPU", async () => {
  const sandbox = new Sandbox();
  chmodSync(sandbox.write("bin/djpeg", '#!/bin/sh\necho "$(ulimit -t) s" >&2\n'), 0o755);
  vi.stubEnv("PATH", `${sandbox.path("bin")}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  await expect(previewOf(realJpeg(64, 48), sandbox)).rejects.toThrow(/^20 s$/);
});

it("makes a JPEG or none, wherever a photo is damaged or cut short", async () => {
  const sandbox = new Sandbox();
  const photo = greyJpeg(64, 48, Buffer.alloc(64 * 48, "a pattern"));
  const place = fc.nat(photo.length - 1);
  const property = fc.asyncProperty(place, fc.nat(255), fc.boolean(), async (at, byte, isCut) => {
    const damaged = isCut ? photo.subarray(0, at) : Buffer.from(photo).fill(byte, at, at + 1);
    const preview = await previewOf(damaged, sandbox).catch((error) => error);
    return preview instanceof NoPreview || imageMeta(preview).type === "jpg";
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});
