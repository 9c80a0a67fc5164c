import { expect, it, onTestFinished, vi } from "vitest";
import { Pace } from "../../../src/optocam/worker/pace.ts";

/** The sizes of the first claims, where the store takes no time and each entry costs Redis's link `entryMs`. */
function claims(entryMs: number): number[] {
  let now = 0;
  vi.spyOn(performance, "now").mockImplementation(() => now);
  onTestFinished(() => void vi.restoreAllMocks());
  const pace = new Pace(16);
  return Array.from({ length: 6 }, () => {
    const { count } = pace.roomBeside({ count: 0, bytes: 0 }, true);
    now += count * entryMs;
    for (let photo = 0; photo < count; photo++) pace.moved(2000, 1);
    return count;
  });
}

it.each([5, 15, 40])("keeps claims short of Redis's deadline when an entry takes %i ms", (entryMs) => {
  expect(Math.max(...claims(entryMs)) * entryMs).toBeLessThan(6000);
});

it("claims far ahead once Redis has proved fast", () => {
  expect(claims(0.2).at(-1)).toBe(2000);
});

it("holds no more than a slow Redis has been seen to carry, however fast the store", () => {
  const pace = new Pace(16);
  const first = pace.roomBeside({ count: 0, bytes: 0 }, true);
  expect(pace.roomBeside({ count: first.count, bytes: 0 }, false).count).toBe(0);
});

it("commits few entries until a commit has shown the uplink's speed, and then claims no more than fit", () => {
  const pace = new Pace(16);
  pace.moved(0, 2000);
  pace.committed(1, 20);
  expect(pace.batch).toBe(128);
  pace.committed(128, 1000);
  pace.committed(1, 20);
  expect([pace.batch, pace.roomBeside({ count: 0, bytes: 0 }, true).count]).toEqual([256, 256]);
  pace.committed(256, 50);
  expect([pace.batch, pace.roomBeside({ count: 0, bytes: 0 }, true).count]).toEqual([2000, 2000]);
});

it.each([
  [40, 400],
  [300, 0],
])("after a first claim that took %i ms, claims %i more", (ms, more) => {
  const pace = new Pace(16);
  pace.claimed(128, ms);
  expect(pace.roomBeside({ count: 128, bytes: 0 }, false).count).toBe(more);
});
