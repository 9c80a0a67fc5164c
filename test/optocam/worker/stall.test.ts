import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { FADE_MS, STALL_MS, Stalled, StallGuard } from "../../../src/optocam/stores/stall.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

it.each([
  { what: "a half-sent photo", bytes: 1000, fadeMs: FADE_MS, limitMs: FADE_MS },
  { what: "a store that has taken no byte", bytes: 0, fadeMs: FADE_MS, limitMs: STALL_MS },
  { what: "a frozen disk", bytes: 1000, fadeMs: 0, limitMs: STALL_MS },
])("gives up on $what after $limitMs ms of silence", async ({ bytes, fadeMs, limitMs }) => {
  const onFault = vi.fn();
  new StallGuard("store", { fadeMs })
    .run(({ onProgress }) => new Promise(() => onProgress(bytes)))
    .catch(onFault);
  await vi.advanceTimersByTimeAsync(limitMs - 1);
  expect(onFault).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  expect(onFault).toHaveBeenCalledWith(expect.any(Stalled));
});
