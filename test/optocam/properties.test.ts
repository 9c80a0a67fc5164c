import fc from "fast-check";
import { expect, it } from "vitest";
import { progressLine } from "../../src/optocam/commands/shared/progress.ts";
import { CardListing } from "../../src/optocam/maintenance/prune/card.ts";
import { beyondNewest } from "../../src/optocam/maintenance/prune/choose.ts";
import { missingMount, parseMounts } from "../../src/optocam/stores/directory/mounts.ts";
import { candidateKeys } from "../../src/optocam/stores/place.ts";
import { Lanes } from "../../src/optocam/worker/transfer/lanes.ts";

fc.configureGlobal({ seed: 2592, numRuns: 200 });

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
      const card = new CardListing("/photos", photos);
      const going = [...beyondNewest(card, card.all(), keep)].map((at) => card.relative(at));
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
    lanes.add({ entry: { takenAt, isFresh: takenAt > 100 } } as any);
  expect(Array.from({ length: 8 }, () => lanes.take(lanes.heads()[0]!).entry.takenAt)).toEqual([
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
  const progress = { photos: 8, photosDone: 2, bytes: 20e6, bytesDone: 5e6 };
  expect(progressLine(progress, 5000)).toBe("█████░░░░░░░░░░░░░░░  2/8 files  5 MB/20 MB  1 MB/s  15s left");
});
