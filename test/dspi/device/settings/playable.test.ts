import { describe, expect, it } from "vitest";
import { RP2040, RP2350 } from "../../../../src/dspi/protocol/chips.ts";
import { largestCoefficient } from "../../../../src/dspi/protocol/filters/fixed-point.ts";
import { FLAT_BAND } from "../../../../src/dspi/protocol/filters/response.ts";
import { rig } from "../../rig.ts";
import { bench } from "../bench.ts";

const SHELF = "Preamp: -13 dB\nFilter: ON HSC Fc 200 Hz Gain 13 dB Q 0.707";

// The gains from which the firmware was measured to play a high shelf wrongly, at 48 kHz.
it.each([
  [100, 12.5],
  [200, 12.5],
  [500, 13],
  [1000, 14],
  [2000, 16],
])("finds that a high shelf at %d Hz saturates from %d dB", (freq, gain) => {
  const at = (db: number) => largestCoefficient({ ...FLAT_BAND, type: 3, freq, gain: db }, 48_000);
  expect([at(gain - 2) < 8, at(gain) >= 8]).toEqual([true, true]);
});

describe("an RP2040", () => {
  it.each([
    ["preamp -13 band.1 high-shelf 200 13 0.707", /cannot compute this filter.*can take \+12.\d dB/],
    ["preamp -30 band.1 peak 10k 30 0.1", /cannot compute/],
    ["preamp 19", /preamp stops at \+18/],
    ["preamp 12.5", /input.1 would peak at \+12.5 dB/],
    ["preamp 4 band.1 peak 80 9 8", /\+13 dB at 80 Hz/],
    ["band.1 peak 80 15 1 band.2 peak 80 -15 1", /\+15 dB/],
    ["preamp 7 route.2.1 on", /output.1 would peak at \+13 dB/],
    ["output.2.band.1 low-shelf 100 8 output.2.gain 6", /output.2 would peak/],
    ["output.1.delay 21.4", /output.1.delay: .* limit of 21.3 ms/],
    ["output.pdm.delay 18.7", /limit of 18.6 ms/],
  ])("refuses %s", async (line, problem) => {
    const { set, states } = await bench({ chip: RP2040 });
    await expect(set(line)).rejects.toMatchObject({
      outcome: "invalid",
      message: expect.stringMatching(problem),
    });
    expect(states).toEqual([]);
  });

  it.each([
    "preamp 12",
    "preamp -12 band.1 high-shelf 200 12 0.707",
    "preamp -20 band.1 peak 80 24 1",
    "band.1 low-shelf 60 8 output.1,2.band.1 low-shelf 60 8 output.1,2.crossover.1 lr4-hp 2500",
    "output.pdm.delay 18.6",
  ])("takes %s", async (line) => {
    const { set } = await bench({ chip: RP2040 });
    expect((await set(line)).changes).not.toEqual([]);
  });

  it("judges a change with what is there, lets an overload be eased, and does not undo into one", async () => {
    const { set, undo, memory } = await bench({ chip: RP2040 });
    await set("input.1.preamp -10 output.1.band.1 peak 100 18 1");
    await expect(set("input.1.preamp 0")).rejects.toMatchObject({ fields: { reason: "unplayable" } });
    memory.live.writeFloatLE(5, 4668);
    await set("input.1.preamp 0");
    await expect(undo(true)).rejects.toMatchObject({ fields: { reason: "unplayable" } });
  });

  it("refuses a file by its line, and fits the nearest that works", async () => {
    const { dspi, sandbox } = await rig({ chip: RP2040, paced: false });
    sandbox.write("shelf.txt", SHELF);
    expect((await dspi("apply", "shelf.txt")).stderr).toMatch(
      /shelf.txt, line 2: .*cannot compute.*\n.*--fit/,
    );
    expect((await dspi("apply", "shelf.txt", "--fit", "--json")).json.max_error_db).toBeLessThan(0.2);
    sandbox.write("loud.txt", "Preamp: 20 dB\nFilter: ON PK Fc 100 Hz Gain 3 dB Q 1");
    expect((await dspi("apply", "loud.txt", "--fit")).stdout).toContain(
      "input.2.preamp is 9 dB in place of 20",
    );
    sandbox.write("late.txt", "Delay: 2000 samples");
    expect((await dspi("apply", "late.txt", "--fit", "--channel=sub", "--json")).json.lowered).toEqual([
      { setting: "output.5.delay", asked: 41.6667, given: 18.6, unit: "ms" },
    ]);
  });
});

it("lets an RP2350 have what only fixed point cannot play", async () => {
  const { set } = await bench({ chip: RP2350 });
  await set("preamp 20 band.1 high-shelf 200 13 0.707");
  await expect(set("output.pdm.delay 40")).rejects.toThrow(/limit of 39.9 ms/);
  expect((await set("output.pdm.delay 39.9")).notes).toEqual([expect.stringContaining("96 kHz")]);
});

it.each([
  ["1.2m", 3.499],
  ["34.3 cm", 1],
  ["10ft", 8.886],
  ["12in", 0.889],
  ["48 samples", 1],
  ["100samples", 2.0834],
  ["1,5 ms", 1.5],
])("takes a delay of %s", async (text, ms) => {
  const { set, held } = await bench({});
  await set(`output.1.delay ${text}`);
  expect(held("output.1.delay").value).toBe(ms);
});

it.each([
  "output.1.delay 3s",
  "output.1.delay 3mm",
  "volume -3d",
  "band.1 peak freq=100h",
  "subharm.hold 100m",
])("takes only whole units, so not %s", async (line) => {
  const { set } = await bench({});
  await expect(set(line)).rejects.toThrow(/cannot read/);
});

it.each([
  ["route.1.1 -20dB", true],
  ["route.1.1 off", true],
  ["band.1 peak 100 -12 1", true],
  ["output.1.crossover.1 lr4-hp 2500", true],
  ["output.1.enabled off", true],
  ["band.1 peak 100 6 1", false],
  ["input.1.name Left output.1.delay 2", false],
])("once the volume is up, guards the undo of '%s': %s", async (line, isGuarded) => {
  const { set, undo, control } = await bench({});
  await control("volume -40");
  await set(line);
  await control("volume -5");
  expect(
    await undo().then(
      () => undefined,
      ({ reason }) => reason,
    ),
  ).toBe(isGuarded ? "changed_since" : undefined);
});
