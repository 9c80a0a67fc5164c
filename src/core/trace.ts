import { jsonLine } from "./text.ts";

export type TraceFields = Record<string, string | number | boolean | undefined>;

const BARE_VALUE = /^[\w.:/@,+-]+$/;

/** `<ISO time> <layer> key=value…`. A value that could pass for anything else is a JSON string. */
export function traceLine(time: number, layer: string, fields: TraceFields): string {
  let line = `${new Date(time).toISOString()} ${layer}`;
  for (const key in fields) {
    const value = fields[key];
    if (value === undefined) continue;
    line += ` ${key}=${typeof value !== "string" || BARE_VALUE.test(value) ? value : jsonLine(value)}`;
  }
  return line;
}
