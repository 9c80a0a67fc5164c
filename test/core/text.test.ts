import fc from "fast-check";
import { expect, it } from "vitest";
import { duration, listenAddress, timerDuration } from "../../src/cli/values.ts";
import { jsonLine, printable, withoutPasswords } from "../../src/core/text.ts";
import { traceLine } from "../../src/core/trace.ts";

const hostile = fc.string({
  unit: fc.oneof(
    fc.constantFrom("\n", "\x1b", "\x9b", "\u202e", '"', " ", "=", "\\"),
    fc.string({ unit: "binary", maxLength: 1 }),
  ),
});

it("keeps any text on one harmless line, and JSON still reads back the same", () => {
  fc.assert(
    fc.property(hostile, (text) => {
      expect(printable(text) + jsonLine(text)).not.toMatch(/[\p{Cc}\u202e]/u);
      expect(JSON.parse(jsonLine(text))).toBe(text);
      const [, value] = /^1970\S+ cli name=("(?:[^"\\]|\\.)*"|[^\s"=]+) end=1$/su.exec(
        traceLine(0, "cli", { name: text, end: 1 }),
      )!;
      expect(value.startsWith('"') ? JSON.parse(value) : value).toBe(text);
    }),
    { seed: 20270103, numRuns: 500 },
  );
});

it("hides passwords in URLs", () => {
  expect(withoutPasswords("at redis://:p#ss/w@rd@host:1 and https://me:x@nas/a")).toBe(
    "at redis://:***@host:1 and https://me:***@nas/a",
  );
});

it("reads durations and addresses as people type them", () => {
  expect(["1.5s", "2 MIN", "30", "0"].map(duration())).toEqual([1500, 120_000, 30_000, 0]);
  for (const bad of ["", "soon", "-1s", "1,5s"]) expect(() => duration()(bad), bad).toThrow(/such as/);
  expect(() => timerDuration()("30d")).toThrow(/longest/);
  expect(["[::1]:80", "nas:1", "3000"].map(listenAddress)).toEqual([
    { host: "::1", port: 80 },
    { host: "nas", port: 1 },
    { host: "localhost", port: 3000 },
  ]);
});
