import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { progressLine } from "../../src/optocam/commands/progress.ts";
import { wholeness } from "../../src/optocam/photos/formats.ts";
import type { Photo } from "../../src/optocam/photos/scan.ts";
import { missingMount, parseMounts } from "../../src/optocam/stores/mounts.ts";
import { candidateKeys } from "../../src/optocam/stores/place.ts";
import { beyondNewest } from "../../src/optocam/upkeep/prune.ts";
import { Lanes } from "../../src/optocam/worker/lanes.ts";

fc.configureGlobal({ seed: 2592, numRuns: 200 });

const hex = (text: string) => Buffer.from(text.replaceAll(" ", ""), "hex");
const latin = (text: string) => Buffer.from(text, "latin1");
/** Gives no more than is asked for, as a file's window may. */
const judge = (bytes: Buffer) =>
  wholeness({ size: bytes.length, from: (at, length) => bytes.subarray(at, at + length) });
const data = fc.uint8Array({ minLength: 1, maxLength: 200 }).map((bytes) => Buffer.from(bytes));

function withLength(bytes: Buffer, extra: number, width = 4) {
  const length = Buffer.alloc(width);
  length.writeUIntBE(bytes.length + extra, 0, width);
  return Buffer.concat([length, bytes]);
}

const stuffed = (bytes: Buffer) =>
  Buffer.from([...bytes].flatMap((byte) => (byte === 0xff ? [0xff, 0] : [byte])));
const box = (type: string, body: Buffer) => withLength(Buffer.concat([latin(type), body]), 4);
const chunk = (type: string, body: Buffer) =>
  withLength(Buffer.concat([latin(type), body, Buffer.alloc(4)]), -8);

const FILES = {
  "JPEG with a thumbnail": (body: Buffer) => [
    hex("ffd8 ffe1"),
    withLength(hex("ffd8 ffda0002 00 ffd9"), 2, 2),
    hex("ffda 0002"),
    stuffed(body),
    hex("ffd0 01 ffd9"),
  ],
  PNG: (body: Buffer) => [hex("89504e470d0a1a0a"), chunk("IDAT", body), chunk("IEND", Buffer.alloc(0))],
  GIF: (body: Buffer) => [
    latin("GIF89a"),
    hex("0100 0100 80 00 00 000000 ffffff 2c 00000000 01000100 00 02"),
    withLength(body, 0, 1),
    hex("00 3b"),
  ],
  MP4: (body: Buffer) => [box("ftyp", latin("isom")), box("mdat", body), box("moov", latin("head"))],
};

describe("whether a file is whole", () => {
  it.each(Object.entries(FILES))("a %s is, and no shorter part of it", (_, build) => {
    fc.assert(
      fc.property(data, (body) => {
        const file = Buffer.concat(build(body));
        expect(judge(file)).toBe("whole");
        const parts = Array.from(file, (_, length) => judge(file.subarray(0, length)));
        expect(parts).not.toContain("whole");
      }),
      { numRuns: 40 },
    );
  });

  it("a JPEG is, whatever follows its end", () => {
    fc.assert(
      fc.property(data, data, (body, trailer) => {
        expect(judge(Buffer.concat([...FILES["JPEG with a thumbnail"](body), trailer]))).toBe("whole");
      }),
    );
  });

  it("any bytes get an answer", () => {
    const start = fc.constantFrom(
      "",
      "\xff\xd8",
      "\x89PNG\r\n\x1a\n",
      "GIF89a",
      "\0\0\0\x01ftyp",
      "RIFF\0\0\0\0WEBP",
    );
    fc.assert(
      fc.property(start, data, (magic, body) => {
        expect(["whole", "short", "unknown"]).toContain(judge(Buffer.concat([latin(magic), body])));
      }),
      { numRuns: 2000 },
    );
  });
});

it("names beside a taken one are distinct, in the same folder, and short enough", () => {
  const stem = fc.string({ unit: fc.constantFrom("a", "é", "📷", ".", " "), maxLength: 200, size: "max" });
  fc.assert(
    fc.property(stem, (name) => {
      fc.pre(Buffer.byteLength(name) <= 250);
      const keys = [...candidateKeys(`cam/x${name}.jpg`, "ab".repeat(32))];
      expect(new Set(keys).size).toBe(5);
      for (const key of keys) expect(key).toMatch(/^cam\/x[^/]*\.jpg$/);
      for (const key of keys) expect(Buffer.byteLength(key.slice(4))).toBeLessThanOrEqual(255);
    }),
  );
});

it("prune spares at least --keep photos, and the camera's highest number", () => {
  const shots = fc.uniqueArray(fc.record({ n: fc.nat(500), mtimeMs: fc.nat(9), isOurs: fc.boolean() }), {
    selector: ({ n }) => n,
  });
  fc.assert(
    fc.property(shots, fc.integer({ min: 1, max: 5 }), (taken, keep) => {
      const photos = taken.map(({ n, mtimeMs, isOurs }) => ({
        mtimeMs,
        relative: `${isOurs ? "Optocamzero" : "IMG"}_${n}.jpg`,
      }));
      const going = beyondNewest(photos as Photo[], keep).map(({ relative }) => relative);
      expect(photos.length - new Set(going).size).toBeGreaterThanOrEqual(Math.min(keep, photos.length));
      expect(going).not.toContain(
        `Optocamzero_${Math.max(...taken.map(({ n, isOurs }) => (isOurs ? n : -1)))}.jpg`,
      );
    }),
  );
});

it("the lanes send fresh photos newest first, and give old ones every fourth turn", () => {
  const lanes = new Lanes();
  for (const takenAt of [101, 1, 104, 102, 2, 103, 105, 3])
    lanes.add({ entry: { takenAt, isFresh: takenAt > 100 }, faults: 0 } as any);
  expect(Array.from({ length: 8 }, () => lanes.take(() => true)?.entry.takenAt)).toEqual([
    105, 104, 103, 1, 102, 101, 2, 3,
  ]);
});

it("a path under an fstab mount point needs it mounted", () => {
  const fstab = parseMounts(
    "# /dev/x /mnt ext4\n/dev/a / ext4\nnas:/p /mnt/my\\040nas/ nfs nofail\n/swap none swap",
  );
  const root = parseMounts("/dev/a / ext4");
  expect(missingMount("/mnt/my nas/photos", fstab, root)).toBe("/mnt/my nas");
  expect(missingMount("/mnt/my nas2", fstab, root)).toBeUndefined();
  expect(
    missingMount("/mnt/my nas/photos", fstab, [...root, ...parseMounts("nas:/p /mnt/my\\040nas nfs")]),
  ).toBeUndefined();
});

it("the progress bar shows files, bytes, rate and time left", () => {
  const progress = { photos: 8, photosDone: 2, bytes: 20e6, bytesDone: 5e6, movedAt: 0 };
  expect(progressLine(progress, 5000)).toBe("█████░░░░░░░░░░░░░░░  2/8 files  5 MB/20 MB  1 MB/s  15s left");
});
