// The typed values inside a parameter's record.
import { type Chip, RP2350 } from "../chips.ts";
import { decodeName } from "../frames.ts";

export type Value = number | boolean | string;
export type Values = Record<string, Value>;

export interface Field {
  /** `value` in a record of one field. */
  name: string;
  /** What people call it, where `name` is a key in preset files. */
  label?: string;
  at: number;
  type: "f32" | "flag" | "u8" | "i8" | "u16" | "text";
  /** The factory default. */
  initial: Value;
  unit?: string;
  /** The range that the firmware holds the value to. */
  min?: number;
  max?: number;
  /** Names for the numbers from 0 up. */
  choices?: readonly string[];
  /** What each stored number means, where that is not the number itself. One that is left out is never valid. */
  standsFor?: readonly (Value | number[] | undefined)[];
  isPin?: boolean;
  /** The wire holds the value times this. */
  scale?: number;
  /** The value has one bit for each of these. */
  bits?: "input" | "output" | "pair";
}

export const bitCount = ({ bits }: Field, { inputs, outputs }: Chip = RP2350) =>
  bits === "input" ? inputs : bits === "output" ? outputs : outputs >> 1;

export function readField({ type, at, scale = 1 }: Field, record: Buffer): Value {
  switch (type) {
    case "f32":
      return shortestDecimal(record.readFloatLE(at));
    case "flag":
      return record.readUInt8(at) !== 0;
    case "u8":
      return record.readUInt8(at);
    case "i8":
      return record.readInt8(at) / scale;
    case "u16":
      return record.readUInt16LE(at) / scale;
    case "text":
      return decodeName(record.subarray(at));
  }
}

export function writeField({ type, at, scale = 1 }: Field, record: Buffer, value: Value): void {
  if (type === "text") record.fill(0, at).write(String(value), at, record.length - at - 1);
  else if (type === "f32") record.writeFloatLE(Number(value), at);
  else if (type === "u16") record.writeUInt16LE(Math.round(Number(value) * scale), at);
  else if (type === "i8") record.writeInt8(Math.round(Number(value) * scale), at);
  else record.writeUInt8(Number(value), at);
}

/** 0.707 rather than 0.7070000171661377: the shortest number that is stored as the same float. */
function shortestDecimal(float: number): number {
  for (let digits = 6; digits < 9; digits++) {
    const candidate = Number(float.toPrecision(digits));
    if (Math.fround(candidate) === float) return candidate;
  }
  return Number(float.toPrecision(9));
}

export const readFields = (fields: readonly Field[], record: Buffer): Values =>
  Object.fromEntries(fields.map((field) => [field.name, readField(field, record)]));
