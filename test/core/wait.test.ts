import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { poll, retry } from "../../src/core/wait.ts";

it("gives the first thing that a poll finds, 0 included", async () => {
  const answers = [undefined, false as const, 0, 1];
  expect(await poll(() => answers.shift(), { everyMs: 1 })).toBe(0);
});

it("looks once more when a look that began in time ends after the deadline", async () => {
  const looks: boolean[] = [];
  const slowLook = async (isLastLook: boolean) => {
    looks.push(isLastLook);
    await sleep(250);
    return false;
  };
  expect(await poll(slowLook, { everyMs: 1, forMs: 200 })).toBeUndefined();
  expect(looks).toEqual([false, true]);
});

it("ends a poll in mid-pause when its signal aborts", async () => {
  expect(await poll(() => false, { everyMs: 3_600_000, signal: AbortSignal.timeout(5) })).toBeUndefined();
});

it("retries a step until it succeeds or its tries run out", async () => {
  const third = (attempt: number) => (attempt < 3 ? Promise.reject(new Error(`try ${attempt}`)) : "done");
  expect(await retry(third, { retries: 2, minTimeout: 1 })).toBe("done");
  await expect(retry(third, { retries: 1, minTimeout: 1 })).rejects.toThrow("try 2");
});
