import fc from "fast-check";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { redisWindow, storeWindow, type Window } from "../../../src/optocam/worker/window.ts";

beforeEach(() => void vi.useFakeTimers({ toFake: ["performance"] }));
afterEach(() => void vi.useRealTimers());

function send(window: Window, amount: number, ms: number): number {
  const confirm = window.begin();
  vi.advanceTimersByTime(ms);
  confirm(amount);
  return window.size;
}

it("never holds more than the link carries in its span, whatever the link", () => {
  const link = fc.record({ bytesPerMs: fc.integer({ min: 8, max: 50_000 }), roundTripMs: fc.nat(800) });
  const sizes = fc.array(fc.integer({ min: 1000, max: 30e6 }), { minLength: 1 });
  fc.assert(
    fc.property(link, sizes, ({ bytesPerMs, roundTripMs }, photos) => {
      const window = storeWindow(1);
      for (const bytes of photos)
        expect(send(window, bytes, roundTripMs + Math.ceil(bytes / bytesPerMs))).toBeLessThanOrEqual(
          bytesPerMs * 2000,
        );
    }),
    { seed: 2592 },
  );
});

it("opens wide for a distant but fast Redis, and a small request does not narrow it", () => {
  const window = redisWindow();
  expect([window.size, send(window, 128, 50), send(window, 1, 40)]).toEqual([128, 2000, 2000]);
});

it("narrows at the first slow answer", () => {
  const window = redisWindow();
  send(window, 128, 50);
  expect(send(window, 1000, 4000)).toBe(250);
});

it("counts transfers that shared the link together", () => {
  const window = storeWindow();
  const confirmations = [window.begin(), window.begin(), window.begin()];
  vi.advanceTimersByTime(6000);
  for (const confirm of confirmations) confirm(1e6);
  expect(window.size).toBe(1e6);
});
