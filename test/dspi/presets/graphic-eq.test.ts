import fc from "fast-check";
import { expect, it } from "vitest";
import { curvesOf, gainsOf } from "../../../src/dspi/eq/curves.ts";
import { fitPreset } from "../../../src/dspi/eq/fit.ts";
import { bankProblems, type Preset } from "../../../src/dspi/presets/preset.ts";
import { RP2040, RP2350 } from "../../../src/dspi/protocol/chips.ts";
import { saturates } from "../../../src/dspi/protocol/filters/fixed-point.ts";
import { sweep } from "../../../src/dspi/protocol/filters/response.ts";
import { HEADPHONES, reader } from "./files.ts";

const GRID = sweep(1000);
const gains = (preset: Preset, grid = GRID) => gainsOf(curvesOf(preset, () => true)[0], grid, 48_000);
const worst = (one: number[], other: number[]) =>
  Math.max(...one.map((gain, at) => Math.abs(gain - other[at])));
const graphicEq = (grid: number[], levels: number[]) =>
  `GraphicEQ: ${grid.map((hz, at) => `${hz.toFixed(1)} ${levels[at].toFixed(1)}`).join("; ")}`;

it("joins the points on a scale of octaves, in any order, and adds curves up", async () => {
  const preset = await reader().read("GraphicEQ: 400 -6; 100 0;\nGraphicEQ: 200 0; 800 2 # treble");
  expect(gains(preset, [20, 200, 400, 5000])).toEqual([0, -3, -5, -4].map((db) => expect.closeTo(db, 6)));
  expect(bankProblems(preset.banks[0], 48_000)).toEqual([expect.stringMatching(/line 1: .* needs --fit/)]);
});

it("finds ten bands again from their curve, to the curve's own precision", async () => {
  const { read } = reader();
  const bands = await read(HEADPHONES);
  const { preset } = fitPreset(await read(graphicEq(sweep(127), gains(bands, sweep(127)))), 48_000);
  expect(worst(gains(preset), gains(bands))).toBeLessThan(0.35);
});

it("keeps a high-pass, folds the file's peaks and preamp in, and only lowers an output", async () => {
  const text =
    "Preamp: -2 dB\nFilter: ON HP Fc 60 Hz\nFilter: ON PK Fc 900 Hz Gain -4 dB Q 2\nGraphicEQ: 100 -6; 2000 -1";
  const wanted = await reader().read(text, { channel: "output.3" });
  const { preset } = fitPreset(wanted, 48_000);
  expect(preset.banks[0].bands[0]).toMatchObject({ type: 5, freq: 60 });
  expect(preset.settings).toMatchObject([{ setting: "output.3.gain", onlyLower: true }]);
  expect(worst(gains(preset), gains(wanted))).toBeLessThan(0.3);
});

it("fits any curve with bands that the chip can play, adds no clipping, and states the true error", async () => {
  const { read } = reader();
  const levels = fc.array(fc.integer({ min: -30, max: 0 }), { minLength: 2, maxLength: 31 });
  await fc.assert(
    fc.asyncProperty(levels, fc.constantFrom(RP2040, RP2350), async (dbs, chip) => {
      fc.pre(new Set(dbs).size > 1);
      const wanted = await read(graphicEq(sweep(dbs.length), dbs));
      const { preset, errors } = fitPreset(wanted, 48_000, chip);
      expect(bankProblems(preset.banks[0], 44_100)).toEqual([]);
      expect(chip === RP2040 && preset.banks[0].bands.some(saturates)).toBe(false);
      expect(Math.max(...gains(preset))).toBeLessThan(0.1);
      const grid = [...GRID, ...sweep(dbs.length)];
      const floored = (some: Preset) => gains(some, grid).map((db) => Math.max(db, -40));
      expect(Math.abs(errors[0].error_db - worst(floored(preset), floored(wanted)))).toBeLessThan(0.1);
    }),
    { seed: 19, numRuns: 15 },
  );
});
