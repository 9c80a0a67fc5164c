import { randomBytes } from "node:crypto";
import fc from "fast-check";
import { expect, it, onTestFinished, vi } from "vitest";
import { completePart } from "../../../src/optocam/stores/resume.ts";
import { contentOf, StoreFault } from "../../../src/optocam/stores/store.ts";
import { Sandbox } from "../../support/sandbox.ts";
import { transfer } from "./contract.ts";

const SIZE = 1000;
const STEP = 37;

/** Each attempt moves so many bytes in either direction, and then a power cut may spoil a byte that was not synced. */
const attempts = fc.array(fc.record({ bytes: fc.nat(1.5 * SIZE), spoils: fc.option(fc.nat(SIZE)) }), {
  maxLength: 8,
});

it("ends with the photo's bytes, wherever cuts and damage fall", async () => {
  vi.stubEnv("XDG_STATE_HOME", new Sandbox().path("state"));
  onTestFinished(() => void vi.unstubAllEnvs());
  const check = fc.asyncProperty(attempts, async (cutShort) => {
    const photo = randomBytes(SIZE);
    const disk = Buffer.alloc(SIZE);
    const unsynced = new Set<number>();
    let length = 0;
    for (let { bytes, spoils } of [...cutShort, { bytes: Number.POSITIVE_INFINITY, spoils: null }]) {
      const spend = (amount: number) => {
        bytes -= amount;
        if (bytes < 0) throw new StoreFault("cut");
      };
      const part = {
        id: "part",
        async write(from: number) {
          for (let at = from; at < SIZE; at++) {
            spend(1);
            disk[at] = photo[at];
            unsynced.add(at);
            length = Math.max(length, at + 1);
          }
          unsynced.clear();
        },
        async read(from: number, to: number, take: (chunk: Buffer) => Promise<void>) {
          for (let at = from; at < to; at += STEP) {
            spend(STEP);
            await take(disk.subarray(at, at + STEP));
          }
        },
      };
      const isDone = await completePart(part, length, contentOf(photo), transfer).then(
        () => true,
        (error) => (error instanceof StoreFault ? false : Promise.reject(error)),
      );
      if (isDone) break;
      if (spoils !== null && unsynced.has(spoils)) disk[spoils] ^= 0xff;
    }
    expect(disk.equals(photo)).toBe(true);
  });
  await fc.assert(check, { seed: 16, numRuns: 150 });
});
