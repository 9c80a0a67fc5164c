// Filter text out, two files side by side, and what `apply` says of a file.
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, it } from "vitest";
import { changeSettings } from "../../../src/dspi/device/settings/change.ts";
import { readSettings } from "../../../src/dspi/device/settings/read.ts";
import { filterTextOf } from "../../../src/dspi/presets/formats/write-filters.ts";
import { requestsFor } from "../../../src/dspi/presets/preset.ts";
import { RP2040, RP2350 } from "../../../src/dspi/protocol/chips.ts";
import { FILTER_TYPES } from "../../../src/dspi/protocol/filters/filter-types.ts";
import { bench } from "../device/bench.ts";
import { dspiSandbox, QUICK, rig } from "../rig.ts";
import { HEADPHONES, peaks, reader, TWO_WAY } from "./files.ts";

it.each([RP2040, RP2350])("exports filter text that brings an $name back to the same state", async (chip) => {
  const { dspi, sandbox } = await rig({ ...QUICK, chip });
  const state = async () => (await dspi("get", "input", "output", "--json")).json.settings;
  await dspi("apply", sandbox.write("two-way.txt", TWO_WAY));
  await dspi("set", "output.pdm.crossover.2", "bessel4-lp", "80");
  const before = await state();
  expect((await dspi("export", "x.txt", "--json")).json).toMatchObject({ format: "console" });
  expect(readFileSync(sandbox.path("x.txt"), "utf8")).toMatch(/^Xover +2: ON +BES4LP +Fc 80 Hz$/m);
  expect((await dspi("diff", "x.txt", "--json")).json.changes).toEqual([]);
  await dspi("apply", sandbox.write("hp.txt", HEADPHONES));
  await dspi("set", "output.pdm.crossover.2", "flat", "output.1.crossover.3", "lr2-hp", "40");
  expect(await state()).not.toEqual(before);
  await dspi("apply", "x.txt");
  expect(await state()).toEqual(before);
});

it("finds what differs between two exports, volumes and wiring included", async () => {
  const { dspi } = await rig(QUICK);
  await dspi("export", "a.dspipreset");
  await dspi("set", "volume", "-31", "route.1.2", "on");
  await dspi("export", "b.dspipreset");
  const { changes } = (await dspi("diff", "a.dspipreset", "b.dspipreset", "--json")).json;
  expect(changes).toMatchObject([{ setting: "route.1.2" }, { setting: "volume", to: -31 }]);
  await dspi("export", "c.txt");
  expect((await dspi("diff", "c.txt", "b.dspipreset")).stdout).toMatch(/^dac-mute +not set +→ +off/m);
});

it("writes any band so that it reads back with no change", async () => {
  const { device, job } = await bench({ chip: RP2350 });
  const { read } = reader();
  const number = (min: number, max: number) =>
    fc.oneof(
      fc.float({ min, max, noNaN: true }),
      fc.integer({ min: min * 1000, max: max * 1000 }).map((n) => n / 1000),
    );
  const types = FILTER_TYPES.flatMap((name, type) => (name && type ? type : []));
  const band = fc.record({
    type: fc.constantFrom(...types),
    freq: number(11, 24),
    gain: number(11, 12),
    q: number(1, 9),
    bypass: fc.boolean(),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(band, { minLength: 4, maxLength: 4 }), async (bands) => {
      const requests = bands.map(({ gain, ...values }, at) => ({
        setting: `output.1.${values.type < 32 ? "band" : "crossover"}.${at + 1}`,
        values: { ...values, gain: /peak|shelf|linkwitz/.test(FILTER_TYPES[values.type]) ? gain : 0 },
        where: "test",
      }));
      await job(() => changeSettings(device, { requests, label: "" }));
      const { readings, chip } = await job(() => readSettings(device, { names: ["input", "output"] }));
      const { settings, banks } = await read(filterTextOf(readings, chip));
      const again = { requests: [...settings, ...banks.flatMap(requestsFor)], label: "", dryRun: true };
      expect((await job(() => changeSettings(device, again))).changes).toEqual([]);
    }),
    { seed: 19, numRuns: 20 },
  );
});

it("says when a file inherits a preamp, and fits a curve only when asked", async () => {
  const { dspi, sandbox } = await rig({ ...QUICK, chip: RP2040 });
  const apply = async (text: string, ...more: string[]) =>
    (await dspi("apply", sandbox.write("eq.txt", text), "--json", ...more)).json;
  const cut = "Filter: ON PK Fc 90 Hz Gain -3 dB Q 1";
  expect((await apply(cut)).notes).toEqual([]);
  expect((await apply(HEADPHONES)).notes).toEqual([]);
  expect((await apply(cut)).notes).toEqual([
    expect.stringMatching(/no preamp.* -5.5 dB stays on inputs 1 and 2/),
  ]);
  const curve = "GraphicEQ: 20 -1; 100 -2; 1000 -5; 10000 -3";
  expect(await apply(curve)).toMatchObject({ outcome: "invalid", message: expect.stringContaining("--fit") });
  const fitted = await apply(curve, "--fit");
  expect(fitted).toMatchObject({ outcome: "ok", notes: [] });
  expect(fitted.max_error_db).toBeLessThan(0.3);
});

it("compares and draws two files with no device", async () => {
  const { dspi, sandbox, owners } = dspiSandbox();
  sandbox.write("a.txt", "Preamp: -3 dB\nFilter: ON PK Fc 90 Hz Gain 3 dB Q 1");
  sandbox.write(
    "b.peace",
    "[Frequencies]\nFrequency1=90\n[Gains]\nGain1=1\n[Qualities]\nQuality1=1\n[General]\nPreAmp=-3",
  );
  sandbox.write("many.txt", peaks(12));
  const { changes, responses } = (await dspi("diff", "a.txt", "b.peace", "--json")).json;
  expect(changes).toMatchObject(
    [1, 2].map((n) => ({ setting: `input.${n}.band.1`, from: { gain: 3 }, to: { gain: 1 } })),
  );
  expect(responses[0]).toEqual({ channel: "input.1", difference_db: expect.closeTo(2, 1), at_hz: 90 });
  expect((await dspi("diff", "a.txt", "a.txt")).stdout).toMatch(/^Nothing differs/);
  expect((await dspi("diff", "a.txt", "many.txt")).stdout).toMatch(
    /preamp +-3 dB +→ +not set.*band\.12 +not set +→ +peak/s,
  );
  expect((await dspi("show", "a.txt", "b.peace")).stdout).toMatch(
    /a, inputs 1 and 2: .*peak 0 dB.*\n.*b, inputs 1 and 2: .*peak -2 dB/,
  );
  expect((await dspi("diff", "a.txt", "3", "--json")).json.outcome).toBe("invalid");
  expect(owners()).toEqual([]);
});
