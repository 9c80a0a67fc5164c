// What follows `Filter N: ON` in the files of REW, AutoEq, Equalizer APO and the Consoles.
import { FILTER_TYPES, LINKWITZ_TRANSFORM } from "../../protocol/filters/filter-types.ts";
import { type Band, FLAT_BAND } from "../../protocol/filters/response.ts";
import { hasGain } from "../../protocol/settings/limits.ts";
import { BadText, type FrequencyReader, NUMBER, parseNumber } from "../../settings/numbers.ts";
import { quoted } from "../preset.ts";
import { APO_SHELF_SLOPE, fromCorner, qOfOctaves, qOfSlope } from "./bands.ts";

const CODES = {
  peak: "pk peq modal",
  "low-shelf": "ls lsc lsq",
  "high-shelf": "hs hsc hsq",
  "low-pass": "lp lpq",
  "high-pass": "hp hpq",
  notch: "no nt notchq",
  "all-pass": "ap allpass",
  "all-pass1": "ap1",
  "low-shelf1": "ls1",
  "high-shelf1": "hs1",
  linkwitz: "lt l-t",
  "low-pass1": "lp1",
  "high-pass1": "hp1",
};

const TYPES = new Map([
  ...FILTER_TYPES.flatMap((name, type) =>
    [name, name.replace("-", ""), name.replace("sel", "").replace("-", "")].map(
      (word) => [word, type] as const,
    ),
  ),
  ...Object.entries(CODES).flatMap(([name, codes]) =>
    codes.split(" ").map((code) => [code, FILTER_TYPES.indexOf(name)] as const),
  ),
  ["none", 0],
  ["off", 0],
]);

/** The wire number of a filter type, by our name for it or by any file's code, in lower case. */
export const filterType = (word: string) => (word ? TYPES.get(word.replace("_", "")) : undefined);

/** REW writes these types as two words. */
const TWO_WORD_TYPE = /^(?:[lh][ps] q|notch q|all pass)(?= fc)/;
const HEAD = new RegExp(String.raw`^([a-z][\w-]*?)(?: ([lh]p))?(?:[ _](${NUMBER}) ?db(?:/oct)?)?(?=[ ,;]|$)`);
const PARAMETER = new RegExp(
  `[ ,;]*(fc|fp|gain|qp|q|bw oct|slope|t60 target) ?[:=]? ?(${NUMBER})[.,]? ?(k?h ?z|db(?:/oct)?|ms)?`,
  "y",
);
const UNITS: Record<string, RegExp> = { fc: /h/, fp: /h/, gain: /db/, slope: /db/, "t60 target": /ms/ };
const BYPASSED = / ?(?:\[bypassed\]|\bbyp)$/;

/** Equalizer APO's default. The Consoles take 0.707. */
const APO_NOTCH_Q = 30;

export interface LineStyle {
  isConsole: boolean;
  frequencies: FrequencyReader;
}

function parameters(text: string, { frequencies }: LineStyle): Map<string, number> {
  const found = new Map<string, number>();
  for (let at = 0; /[^ ,;]/.test(text.slice(at)); at = PARAMETER.lastIndex) {
    PARAMETER.lastIndex = at;
    const [, key, number = "", unit] = PARAMETER.exec(text) ?? [];
    if (!key || (unit && !UNITS[key]?.test(unit)))
      throw new BadText(`cannot read ${quoted(text.slice(at).trim())}`);
    if (found.has(key)) throw new BadText(`${key} is given twice`);
    if (unit?.startsWith("k")) found.set(key, Number((parseNumber(number) * 1000).toPrecision(9)));
    else found.set(key, key.startsWith("f") ? frequencies.read(number.trim()) : parseNumber(number));
  }
  return found;
}

/** A shelf's width as a Q, and its frequency as the midpoint. `LS 6dB` and its kin give the corner instead. */
function shelfOf(code: string, band: Band, dbPerOctave: number | undefined): Band {
  const shelf = { ...band, q: qOfSlope(dbPerOctave ?? APO_SHELF_SLOPE, band.gain) };
  return dbPerOctave === undefined || code.endsWith("c") ? shelf : fromCorner(shelf);
}

/** `line` is in lower case, with single spaces. */
export function parseFilter(line: string, style: LineStyle): Band {
  const text = line.replace(TWO_WORD_TYPE, (words) => words.replace(" ", ""));
  const [head = "", code = "", side, slopeText] = HEAD.exec(text) ?? [];
  if (filterType(code) === 0) return FLAT_BAND;
  const unknown = (name: string) =>
    new BadText(
      name ? `the device has no filter of type ${quoted(name.toUpperCase())}` : "the filter has no type",
    );
  if (!side && filterType(code) === undefined) throw unknown(code);
  const given = parameters(text.slice(head.length).replace(BYPASSED, ""), style);
  // The Windows Console writes a crossover as `LR HP … Slope 24 dB/oct`.
  const name = side ? `${code}${(given.get("slope") ?? 0) / 6}${side}` : code;
  const type = filterType(name);
  if (type === undefined) throw unknown(name);
  const required = (key: string, label: string) => {
    const value = given.get(key);
    if (value === undefined) throw new BadText(`the ${code.toUpperCase()} filter has no ${label}`);
    return value;
  };
  const kind = FILTER_TYPES[type];
  const isShelf = kind === "low-shelf" || kind === "high-shelf";
  const slope = slopeText ? parseNumber(slopeText) : side ? undefined : given.get("slope");
  const octaves = given.get("bw oct");
  const q = given.get("q") ?? (octaves === undefined ? undefined : qOfOctaves(octaves));
  if (slope !== undefined && (!isShelf || q !== undefined))
    throw new BadText(
      isShelf ? "a shelf takes a slope or a Q, not both" : `the ${code.toUpperCase()} filter takes no slope`,
    );
  const band = {
    ...FLAT_BAND,
    type,
    bypass: BYPASSED.test(text),
    freq: required("fc", "Fc"),
    q: q ?? FLAT_BAND.q,
  };
  if (hasGain(type)) band.gain = required("gain", "Gain");
  if (type === LINKWITZ_TRANSFORM)
    Object.assign(band, { gain: required("fp", "Fp"), qp: given.get("qp") ?? 0 });
  if (q !== undefined) return band;
  if (kind === "peak" || (kind === "all-pass" && !style.isConsole)) required("q", "Q");
  if (isShelf && (slope !== undefined || !style.isConsole)) return shelfOf(code, band, slope);
  return kind === "notch" && !style.isConsole ? { ...band, q: APO_NOTCH_Q } : band;
}
