import { expect, it } from "vitest";
import { health } from "../../src/dspi/library/operations/health.ts";
import type { RequestContext } from "../../src/dspi/library/request.ts";
import { read } from "./capture/helpers.ts";
import { bench } from "./device/bench.ts";
import { MODELS } from "./rig.ts";

it("leaves at most an hour between health's two looks", async () => {
  const context = { run: () => Promise.reject(new Error("the first look")) } as unknown as RequestContext;
  await expect(health(context, { interval: 3_600_000 })).rejects.toThrow("the first look");
  await expect(health(context, { interval: 3_600_001 })).rejects.toThrow("from 0 to an hour");
});

it("holds the DAC mute for 1 to 500 ms, and releases it within 500 ms", async () => {
  const { set } = await bench(MODELS[0]);
  for (const times of ["hold=0ms", "hold=501ms", "release=501ms"])
    await expect(set(`dac-mute on pin=22 ${times}`)).rejects.toThrow(/1 ms or more|500/);
  expect((await set("dac-mute on pin=22 hold=500ms release=500ms")).changes).toHaveLength(1);
});

it("reads a pcapng section with at most 256 interfaces", async () => {
  const section = "0a0d0d0a1c0000004d3c2b1a01000000ffffffffffffffff1c000000";
  const userLink = "0100000014000000930000000000000014000000";
  const withInterfaces = (count: number) => read(Buffer.from(section + userLink.repeat(count), "hex"));
  expect((await withInterfaces(256)).seen).toEqual([]);
  await expect(withInterfaces(257)).rejects.toThrow(`at byte ${28 + 20 * 256}`);
});
