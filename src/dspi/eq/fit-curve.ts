// Peaks, shelves and a level that follow a curve. Bands are added one by one where they help most, and after each
// all of them are adjusted together by least squares.

import { clamp } from "../../core/clamp.ts";
import { type Chip, PEQ_BANDS } from "../protocol/chips.ts";
import { FILTER_TYPES } from "../protocol/filters/filter-types.ts";
import { isFixedPoint, withPlayableGain } from "../protocol/filters/fixed-point.ts";
import { type Band, bandResponse, FLAT_BAND, sweep } from "../protocol/filters/response.ts";
import { type Curve, gainsOf, peakOf } from "./curves.ts";
import { dot, stepTowards } from "./least-squares.ts";

const PEAK = FILTER_TYPES.indexOf("peak");
const SHELVES = [FILTER_TYPES.indexOf("low-shelf"), FILTER_TYPES.indexOf("high-shelf")];

/** The points past both ends keep the search from hiding a boost where only the speakers would notice. */
const GRID = [...sweep(3, 6, 15), ...sweep(140), 21_500];
/** Above 10 kHz, measurements of headphones and rooms say little, and so do the curves that are made from them. */
const WEIGHTS = GRID.map((hz) => (hz > 10_000 ? 0.5 : hz < 20 ? 0.3 : 1));
/** What 1 dB of a band's gain costs, in dB of error at one point. It keeps large bands from cancelling each other. */
const GAIN_COST = 0.04;

/** The grid would miss a narrower peak, and a steeper shelf overshoots. */
const Q_RANGE = { peak: [0.18, 8], shelf: [0.4, 1] } as const;
const FREQUENCY_RANGE = [15, 19_000] as const;
const GAIN_RANGE = [-24, 20] as const;

const STEPS = { afterAdding: 6, afterSwapping: 10, atTheEnd: 30 };
const SWAPS = 12;
/** A band that takes less than this off the sum of squared errors is not worth its place. */
const LEAST_USE = 0.02;
const NUDGE = 1e-4;

/** Each band's numbers, in units that change the response by a like amount. */
const MOVES = [
  (band: Band, by: number) => ({ ...band, gain: band.gain + 4 * by }),
  (band: Band, by: number) => ({ ...band, freq: band.freq * 2 ** (by / 2) }),
  (band: Band, by: number) => ({ ...band, q: band.q * 2 ** by }),
];

const STARTING_BANDS: Band[] = [
  ...sweep(50, 20, 18_000).flatMap((freq) => [0.5, 1.2, 2.5, 5].map((q) => ({ type: PEAK, freq, q }))),
  ...sweep(12, 40, 14_000).flatMap((freq) => SHELVES.map((type) => ({ type, freq, q: 0.7 }))),
].map((band) => ({ ...FLAT_BAND, ...band, gain: 1 }));

/** Weighted gains at the points of the grid, followed by the cost of each band's gain. */
type Vector = Float64Array;

interface Attempt {
  bands: Band[];
  vectors: Vector[];
  /** What the bands leave of the target, apart from its level. */
  missing: Vector;
  cost: number;
}

const minus = (one: Vector, other: Vector, times = 1) => {
  const result = new Float64Array(one.length);
  for (let at = 0; at < one.length; at++) result[at] = (one[at] as number) - times * (other[at] as number);
  return result;
};

function weighted(gains: number[]): Vector {
  const vector = new Float64Array(GRID.length + PEQ_BANDS);
  for (let at = 0; at < gains.length; at++) vector[at] = (gains[at] as number) * (WEIGHTS[at] as number);
  return vector;
}

const LEVEL = weighted(GRID.map(() => 1));
const levelIn = (vector: Vector) => dot(vector, LEVEL) / dot(LEVEL, LEVEL);
/** The preamp takes up any level, so the search sees only shapes. */
const shapeOf = (vector: Vector) => minus(vector, LEVEL, levelIn(vector));

class CurveSearch {
  private readonly target: Vector;
  private readonly starts: { band: Band; vector: Vector }[];

  constructor(
    wanted: number[],
    private readonly sampleRate: number,
    private readonly chip: Chip,
  ) {
    this.target = shapeOf(weighted(wanted));
    this.starts = STARTING_BANDS.map((band) => ({ band, vector: this.vectorOf(band, 0) }));
  }

  attempt(wanted: Band[]): Attempt {
    const bands = wanted.map((band) => this.allowed(band));
    const vectors = bands.map((band, place) => this.vectorOf(band, place));
    const missing = vectors.reduce((rest, vector) => minus(rest, vector), this.target);
    return { bands, vectors, missing, cost: dot(missing, missing) };
  }

  /** Adds the band that matches best what is still missing. */
  withAnother({ bands, missing }: Attempt): Attempt {
    const { band, gain } = this.starts
      .map(({ band, vector }) => {
        const match = dot(vector, missing);
        const gain = match / dot(vector, vector);
        return { band, gain, use: gain * match };
      })
      .reduce((best, other) => (other.use > best.use ? other : best));
    return this.attempt([...bands, { ...band, gain }]);
  }

  refined(start: Attempt, steps: number): Attempt {
    let [best, damping] = [start, 1];
    for (let count = 0; count < steps; count++) {
      const { bands, vectors, missing, cost } = best;
      const slopes = bands.flatMap((band, place) =>
        MOVES.map((move) => {
          const slope = minus(this.vectorOf(move(band, NUDGE), place), vectors[place] as Vector);
          // A number that is at its limit, and would go past it, takes no part in the step.
          const pushed = move(band, Math.sign(dot(slope, missing)) * NUDGE);
          const held = this.allowed(pushed);
          const isStuck = held.gain !== pushed.gain || held.freq !== pushed.freq || held.q !== pushed.q;
          return minus(slope, slope, isStuck ? 1 : 1 - 1 / NUDGE);
        }),
      );
      const stepWith = stepTowards(missing, slopes);
      for (; best.cost === cost; damping *= 4) {
        if (damping > 1e6) return best;
        const step = stepWith(damping);
        const next = this.attempt(
          bands.map((band, place) =>
            MOVES.reduce((moved, move, at) => move(moved, step[place * MOVES.length + at] as number), band),
          ),
        );
        if (next.cost < cost) best = next;
      }
      damping /= 12;
      if (best.cost > cost * 0.999) break;
    }
    return best;
  }

  private allowed(band: Band): Band {
    const [lowestQ, highestQ] = band.type === PEAK ? Q_RANGE.peak : Q_RANGE.shelf;
    const near = {
      ...band,
      freq: clamp(band.freq, ...FREQUENCY_RANGE),
      gain: clamp(band.gain, ...GAIN_RANGE),
      q: clamp(band.q, lowestQ, highestQ),
    };
    return isFixedPoint(this.chip) ? withPlayableGain(near) : near;
  }

  private vectorOf(band: Band, place: number): Vector {
    const vector = shapeOf(weighted(bandResponse(band, GRID, this.sampleRate)));
    vector[GRID.length + place] = GAIN_COST * band.gain;
    return vector;
  }
}

const tidy = (band: Band): Band => ({
  ...band,
  freq: Number(band.freq.toPrecision(4)),
  q: Number(band.q.toPrecision(3)),
  gain: Number(band.gain.toFixed(2)),
});

/** At most `room` bands, and the level that goes with them. */
export function fitCurve(target: Curve, room: number, sampleRate: number, chip: Chip) {
  const wanted = gainsOf(target, GRID, sampleRate);
  const search = new CurveSearch(wanted, sampleRate, chip);
  let best = search.attempt([]);
  while (best.bands.length < room) {
    const next = search.refined(search.withAnother(best), STEPS.afterAdding);
    if (best.cost - next.cost < LEAST_USE) break;
    best = next;
  }
  // An early choice may have turned out poor, so each band in turn makes way for a new one.
  for (let swap = 0; swap < SWAPS && best.bands.length === room; swap++) {
    const fewer = search.refined(search.attempt(best.bands.toSpliced(swap % room, 1)), 2);
    const next = search.refined(search.withAnother(fewer), STEPS.afterSwapping);
    if (next.cost < best.cost) best = next;
  }
  const { bands } = search.attempt(search.refined(best, STEPS.atTheEnd).bands.map(tidy));
  const fitted = { channels: [], level: 0, bands: bands.sort((one, other) => one.freq - other.freq) };
  const nearest = levelIn(minus(weighted(wanted), weighted(gainsOf(fitted, GRID, sampleRate))));
  // A curve that stays below 0 dB cannot clip, and neither may its bands.
  const highest = Math.max(0, peakOf(target, sampleRate).db) - peakOf(fitted, sampleRate).db;
  return { bands: fitted.bands, level: Number(Math.min(nearest, highest).toFixed(2)) };
}
