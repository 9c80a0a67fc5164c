import { jsonLine } from "./text.ts";

export type TraceFields = Record<string, string | number | boolean | undefined>;

const BARE_VALUE = /^[\w.:/@,+-]+$/;

let stamped = { time: Number.NaN, text: "" };

/** Formatting the time is most of a line's cost, and a busy link makes many lines each millisecond. */
function stamp(time: number): string {
  if (time !== stamped.time) stamped = { time, text: new Date(time).toISOString() };
  return stamped.text;
}

/** `<ISO time> <layer> key=value…`. A value that could pass for anything else is a JSON string. */
export function traceLine(time: number, layer: string, fields: TraceFields): string {
  let line = `${stamp(time)} ${layer}`;
  for (const key in fields) {
    const value = fields[key];
    if (value === undefined) continue;
    line += ` ${key}=${typeof value !== "string" || BARE_VALUE.test(value) ? value : jsonLine(value)}`;
  }
  return line;
}
