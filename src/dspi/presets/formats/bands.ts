// Other programs' ways to describe a filter, as the device's bands.
import { range } from "../../protocol/chips.ts";
import { FILTER_TYPES } from "../../protocol/filters/filter-types.ts";
import { type Band, FLAT_BAND } from "../../protocol/filters/response.ts";
import { BadText } from "../../settings/numbers.ts";

/** Equalizer APO's steepness for a shelf that gives none, in dB an octave. */
export const APO_SHELF_SLOPE = 10.8;
const HIGHEST_ORDER = 16;

export const bandOf = (type: string, values: Partial<Band>): Band => ({
  ...FLAT_BAND,
  ...values,
  type: FILTER_TYPES.indexOf(type),
});

/** For a number that we have computed, and that a person will read. */
export const rounded = (value: number) => Number(value.toPrecision(6));

export const qOfOctaves = (octaves: number) => rounded(1 / (2 * Math.sinh((octaves * Math.LN2) / 2)));

const shelfFactor = (gain: number) => 10 ** (gain / 40) + 10 ** (-gain / 40);

export function qOfSlope(dbPerOctave: number, gain: number): number {
  const q = 1 / Math.sqrt(shelfFactor(gain) * (12 / dbPerOctave - 1) + 2);
  if (q > 0 && Number.isFinite(q)) return rounded(q);
  throw new BadText(`no shelf of ${gain} dB has a slope of ${dbPerOctave} dB`);
}

/** A shelf whose frequency is its corner, as Equalizer APO has it, with the midpoint that the device takes. */
export function fromCorner(shelf: Band): Band {
  const slope = 1 / ((shelf.q ** -2 - 2) / shelfFactor(shelf.gain) + 1);
  const shift = 10 ** (Math.abs(shelf.gain) / (80 * slope));
  const isLow = FILTER_TYPES[shelf.type] === "low-shelf";
  return { ...shelf, freq: rounded(isLow ? shelf.freq * shift : shelf.freq / shift) };
}

type Pass = "low-pass" | "high-pass";

/** As plain bands, since inputs have no crossovers. */
export function butterworth(type: Pass, freq: number, order: number): Band[] {
  if (!range(HIGHEST_ORDER, 1).includes(order))
    throw new BadText(`the order of a Butterworth filter is a whole number from 1 to ${HIGHEST_ORDER}`);
  const sections = range(Math.floor(order / 2)).map((at) =>
    bandOf(type, { freq, q: rounded(1 / (2 * Math.sin(((2 * at + 1) * Math.PI) / (2 * order)))) }),
  );
  // The gentlest section goes first, so that a resonant one has less to boost.
  return [...(order % 2 ? [bandOf(`${type}1`, { freq })] : []), ...sections.reverse()];
}

export function linkwitzRiley(type: Pass, freq: number, order: number): Band[] {
  if (!range(HIGHEST_ORDER / 2, 1).includes(order / 2))
    throw new BadText(`the order of a Linkwitz-Riley filter is an even number from 2 to ${HIGHEST_ORDER}`);
  // It is a Butterworth filter twice over. Two first-order sections make one with a Q of 0.5.
  return butterworth(type, freq, order / 2).flatMap((band) =>
    FILTER_TYPES[band.type] === type ? [band, band] : bandOf(type, { freq, q: 0.5 }),
  );
}
