// Fitting a GraphicEQ curve. The curves are made up here: ten bands of AutoEq's kinds, and ripple that no ten can follow.
import { writeFileSync } from "node:fs";
import fc from "fast-check";
import { range } from "../src/dspi/protocol/chips.ts";
import { FLAT_BAND, response, sweep } from "../src/dspi/protocol/filters/response.ts";
import { check, median, ms, type Suite } from "./harness.ts";

const GRID = sweep(121);
const PROFILES = 20;

const between = (min: number, max: number) =>
  fc.integer({ min: 0, max: 1000 }).map((n) => min + ((max - min) * n) / 1000);
const band = (type: number, hz: [number, number], db: number, q: [number, number]) =>
  fc
    .record({ octave: between(Math.log2(hz[0]), Math.log2(hz[1])), gain: between(-db, db), q: between(...q) })
    .map(({ octave, ...values }) => ({ ...FLAT_BAND, ...values, type, freq: 2 ** octave }));
const profile = fc.record({
  ten: fc.tuple(
    band(2, [105, 105], 8, [0.7, 0.7]),
    band(3, [10_000, 10_000], 6, [0.7, 0.7]),
    ...range(8).map(() => band(1, [30, 9000], 6, [0.5, 5])),
  ),
  ripple: fc.array(band(1, [30, 16_000], 0.8, [2, 8]), { minLength: 20, maxLength: 20 }),
});

/** A difference in level alone does not count. */
function rmsError(wanted: number[], got: number[]): number {
  const mean = (values: number[]) => values.reduce((sum, value) => sum + value) / values.length;
  const errors = wanted.map((gain, at) => gain - got[at]);
  const level = mean(errors);
  return Math.sqrt(mean(errors.map((error) => (error - level) ** 2)));
}

export const dspiFilesSuite: Suite = {
  async "dspi fit"(bench) {
    const fits = [];
    for (const { ten, ripple } of fc.sample(profile, { seed: 650, numRuns: PROFILES, unbiased: true })) {
      const wanted = response([...ten, ...ripple], GRID);
      const points = GRID.map((hz, at) => `${hz.toFixed(1)} ${wanted[at].toFixed(1)}`);
      writeFileSync(bench.path("curve.txt"), `GraphicEQ: ${points.join("; ")}`);
      const ran = await bench.run(["dspi", "show", "curve.txt", "--fit", "--json"]);
      const [{ bands, gain_db }] = ran.json().curves;
      check(bands.length > 0 && bands.length <= 10, "the curve became at most ten bands");
      fits.push({ ms: ran.ms, ours: rmsError(wanted, gain_db), ten: rmsError(wanted, response(ten, GRID)) });
    }
    const slowest = Math.max(...fits.map((fit) => fit.ms));
    const [ours, ten] = [median(fits.map((fit) => fit.ours)), median(fits.map((fit) => fit.ten))];
    bench.report({
      work: `\`dspi show --fit\`, ${PROFILES} made-up GraphicEQ curves`,
      measured: `${ms(median(fits.map((fit) => fit.ms)))}, at worst ${ms(slowest)}; ${ours.toFixed(2)} dB rms, where the ten bands behind each curve give ${ten.toFixed(2)}`,
      target: "under 1 s, and as close",
      met: slowest < 1000 && ours <= ten,
    });
  },
};
