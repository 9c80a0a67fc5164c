// What the device can hold. The firmware clamps or ignores the rest without a word, so we check first.
import { type Chip, NAME_SIZE } from "../chips.ts";
import {
  FILTER_TYPES,
  FIRST_CROSSOVER_TYPE,
  LINKWITZ_TRANSFORM,
  MAX_Q,
  MIN_FREQUENCY,
  MIN_Q,
  maxFrequency,
} from "../filters/filter-types.ts";
import type { Band } from "../filters/response.ts";
import type { Field, Value } from "./fields.ts";

/** The firmware sets no limit on gains. Past ours, a number is far more likely a typing mistake than meant. */
export const MAX_GAIN_DB = 30;
export const MIN_GAIN_DB = -128;
export const SLOWEST_SAMPLE_RATE = 44_100;
export const FASTEST_SAMPLE_RATE = 96_000;

const typeName = (type: number) => FILTER_TYPES[type] ?? "";
export const hasGain = (type: number) => /peak|shelf/.test(typeName(type));
/** A low-pass, a high-pass or a crossover. */
export const isPass = (type: number) => /^(low|high)-pass|-[lh]p$/.test(typeName(type));
export const isHighPass = (type: number) => /^high-pass|-hp$/.test(typeName(type));
export const hasQ = (type: number) =>
  type > 0 && type < FIRST_CROSSOVER_TYPE && !typeName(type).endsWith("1");

/** The PDM output is delayed by this much more, to line up with the others. */
const PDM_ALIGNMENT_SAMPLES = 128;

/** A delay that reaches the length of the delay line plays as none. */
export function longestDelayMs(chip: Chip, output: number, sampleRate: number): number {
  const line = chip.name === "RP2040" ? 1024 : 2048;
  const samples = line - 1 - (output === chip.outputs - 1 ? PDM_ALIGNMENT_SAMPLES : 0);
  return Math.floor((samples / sampleRate) * 10_000) / 10;
}

export function rangeOf({ type, unit, min, max, choices }: Field): [min: number, max: number] {
  if (choices) return [0, choices.length - 1];
  if (unit === "dB") return [min ?? MIN_GAIN_DB, max ?? MAX_GAIN_DB];
  return [min ?? 0, max ?? (type === "u8" ? 0xff : type === "u16" ? 0xffff : Number.POSITIVE_INFINITY)];
}

function outside(what: string, value: number, min: number, max: number, unit = ""): string | undefined {
  // A limit must pass as the float that the device stores it as.
  if (Math.fround(value) >= Math.fround(min) && Math.fround(value) <= Math.fround(max)) return undefined;
  const shown = (number: number) => `${Number(number.toPrecision(6))}${unit && ` ${unit}`}`;
  const limit = value < min ? `below the limit of ${shown(min)}` : `above the limit of ${shown(max)}`;
  return `${what} ${shown(value)} is ${limit}`.trim();
}

/** Why a field cannot take this value, if it cannot. */
export function fieldProblem(field: Field, value: Value): string | undefined {
  const what = field.name === "value" ? "" : field.name;
  if (field.type === "flag")
    return typeof value === "boolean" ? undefined : `${what} must be true or false`.trim();
  if (field.type === "text") {
    const fits = typeof value === "string" && Buffer.byteLength(value) < NAME_SIZE && !value.includes("\0");
    return fits ? undefined : `a name is text of at most ${NAME_SIZE - 1} bytes`;
  }
  if (field.standsFor && !(typeof value === "number" && field.standsFor[value] !== undefined))
    return `the device has no such ${what || "value"}`;
  const isWhole = field.type !== "f32" && !field.scale;
  if (typeof value !== "number" || !Number.isFinite(value) || (isWhole && !Number.isInteger(value)))
    return `${what} must be a ${isWhole ? "whole " : ""}number`.trim();
  return outside(what, value, ...rangeOf(field), field.unit);
}

/** Why a band is no filter at all, or not one for its bank. */
export function bandShapeProblem(
  { type, freq, q, gain, qp, bypass }: Band,
  isCrossover: boolean,
): string | undefined {
  if (!typeName(type)) return `there is no filter type ${type}`;
  if (type !== 0 && isCrossover !== type >= FIRST_CROSSOVER_TYPE)
    return `${typeName(type)} ${isCrossover ? "is not a crossover type" : "belongs in a crossover band"}`;
  if (![freq, q, gain].every((value) => Number.isFinite(Math.fround(value))))
    return "a number is out of range";
  if (type === LINKWITZ_TRANSFORM && !(qp >= 0 && qp < 127)) return outside("Qp", qp, MIN_Q, MAX_Q);
  if (type === 0 || bypass) return undefined;
  if (freq <= 0 || (hasQ(type) && q <= 0)) return "the frequency and Q must be above zero";
  return hasGain(type) ? outside("gain", gain, MIN_GAIN_DB, MAX_GAIN_DB, "dB") : undefined;
}

/** Why the firmware would play a band otherwise than it is written. */
export function bandRangeProblem(
  { type, freq, q, gain, qp, bypass }: Band,
  sampleRate: number,
): string | undefined {
  if (type === 0 || bypass) return undefined;
  const frequency = (what: string, value: number) =>
    outside(what, value, MIN_FREQUENCY, maxFrequency(type, sampleRate), "Hz");
  // Qp is stored in steps of 1/512, and 0 means the default.
  const target = () => frequency("Fp", gain) ?? (qp ? outside("Qp", qp, MIN_Q - 1 / 512, MAX_Q) : undefined);
  return (
    frequency("frequency", freq) ??
    (hasQ(type) ? outside("Q", q, MIN_Q, MAX_Q) : undefined) ??
    (type === LINKWITZ_TRANSFORM ? target() : undefined)
  );
}
