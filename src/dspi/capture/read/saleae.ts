// The CSV that Saleae's Logic exports for its Async Serial analyzer, in three layouts:
//   Time [s],Value,Parity Error,Framing Error           one analyzer, from Logic 1 or 2
//   Time [s], Analyzer Name, Decoded Protocol Result    every analyzer, from Logic 1
//   name,type,start_time,duration,"data"                every analyzer, from the data table of Logic 2
import Papa from "papaparse";
import { LONGEST_TIME_MS } from "../traffic.ts";
import { BadLine, type LineReader } from "./lines.ts";
import { SALEAE_HEADER } from "./signatures.ts";
import type { WireMerger } from "./wires.ts";

interface Columns {
  time: number;
  value: number;
  /** These two are -1 in a layout without them. */
  name: number;
  type: number;
}

const HEX = /(?:^|\()0x([\da-f]{2})(?:$|[ )])/i;
const DECIMAL_OR_BINARY = /^(?:\d{1,3}|0b[01]{8})$/;
const ISO_TIME = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(\.\d+)?(Z|[+-]\d\d:\d\d)$/;

function columnsIn(header: string[]): Columns {
  const names = header.map((name) => name.trim().toLowerCase());
  const find = (...wanted: string[]) => names.findIndex((name) => wanted.includes(name));
  return {
    time: find("time [s]", "time[s]", "start_time"),
    value: find("value", "decoded protocol result", "data"),
    name: find("analyzer name", "name"),
    type: find("type"),
  };
}

/** NaN for ASCII, which Logic writes in ways that cannot all be turned back into bytes. */
function byteIn(value: string): number {
  if (value.length === 4 && value.startsWith("0x")) return Number(value);
  const digits = HEX.exec(value)?.[1];
  if (digits) return Number.parseInt(digits, 16);
  const packed = value.replaceAll(" ", "");
  return DECIMAL_OR_BINARY.test(packed) ? Number(packed) : Number.NaN;
}

/** Seconds from the trigger, with a comma if a spreadsheet has saved them, or the wall clock. */
function millisecondsIn(text: string): number {
  const seconds = text ? Number(text.includes(",") ? text.replace(",", ".") : text) : Number.NaN;
  if (!Number.isNaN(seconds)) return seconds * 1000;
  const [, second, fraction = 0, zone] = ISO_TIME.exec(text) ?? [];
  return Date.parse(`${second}${zone}`) + Number(fraction) * 1000;
}

export class SaleaeReader implements LineReader {
  private layout: (Columns & { delimiter: string }) | undefined;
  private lines: string[] = [];
  private firstNumber = 0;

  /** `onlyWire` names the wire in the layout that has no names. */
  constructor(
    private readonly wires: Pick<WireMerger, "add" | "end">,
    private readonly onlyWire = "",
  ) {}

  line(text: string, number: number): void {
    if (this.layout) {
      if (this.lines.push(text) === 1) this.firstNumber = number;
    } else if (SALEAE_HEADER.test(text)) {
      const { data, meta } = Papa.parse<string[]>(text);
      this.layout = { ...columnsIn(data[0] ?? []), delimiter: meta.delimiter };
    }
  }

  pause(): void {
    const { layout, lines, firstNumber } = this;
    if (!layout) return;
    this.lines = [];
    // Logic 1 quotes nothing, not even the quotation mark in its "ASCII & Hex".
    const text = lines.join("\n").replaceAll('" (0x22)', "0x22");
    const { data } = Papa.parse<string[]>(text, { delimiter: layout.delimiter, newline: "\n" });
    for (let index = 0; index < data.length; index++)
      this.readRow(data[index] as string[], layout, firstNumber + index);
  }

  end(): void {
    if (!this.layout)
      throw new BadLine(1, "is not the header of an export from Logic", "Leave out --format.");
    this.pause();
    this.wires.end();
  }

  private readRow(row: string[], columns: Columns, number: number): void {
    const cell = (index: number) => (index < 0 ? "" : (row[index]?.trim() ?? ""));
    const byte = byteIn(cell(columns.value));
    // The table also lists what other analyzers found.
    const isOtherType = columns.type >= 0 && cell(columns.type) !== "data";
    if (isOtherType && Number.isNaN(byte) && columns.value < row.length) return;
    const time = millisecondsIn(cell(columns.time));
    if (!(Math.abs(time) < LONGEST_TIME_MS)) {
      if (row.every((text) => !text.trim())) return;
      const problem = `has "${cell(columns.time).slice(0, 40)}", which is not a time`;
      throw new BadLine(number, problem, "Mend or remove that line.");
    }
    if (!(byte <= 0xff)) {
      const hint = "In Logic, set the analyzer to 8 bits and its display to hexadecimal, and export again.";
      throw new BadLine(number, `has "${cell(columns.value).slice(0, 24)}", which is not a byte`, hint);
    }
    this.wires.add(cell(columns.name) || this.onlyWire, byte, time, number);
  }
}
