// The lines of a text file in one spelling, whichever program or hand wrote them.
import { plainText } from "./numbers.ts";

export interface Line {
  number: number;
  /** With plain signs and single spaces, in lower case. A row of REW's table reads as a `filter:` line. */
  text: string;
  /** As it stands in the file, for paths. */
  raw: string;
}

/** No setting is this long, so the rest of a longer line is never looked at. */
export const LONGEST_LINE = 1000;

const TABLE_HEAD = /^"?number"?[\s,;]+"?enabled/;
const TABLE_ROW = /^"?\d+"?([\s,;]+)"?(?:true|false)\b/;
const USUAL_COLUMNS = ["number", "enabled", "control", "type", "frequency(hz)", "gain(db)", "q"];
const TAKES_ONLY_Q = /^([lh]p_?q|ap|no|notch)$/;

/** REW parts cells with spaces, tabs, or a comma and a space; a spreadsheet with bare commas or semicolons. */
function cellsOf(line: string, gap: string): string[] {
  const row = line.replace(/\b([lh]sc?) +(\d+) ?db/, "$1_$2db");
  const separator = gap.includes(";")
    ? /;/
    : gap.includes("\t")
      ? /\t/
      : gap === ","
        ? /,(?=(?:[^"]*"[^"]*")*[^"]*$)/
        : gap.includes(",")
          ? /,(?:\s+|$)/
          : /\s+/;
  return row.split(separator).map((cell) => cell.replace(/^[\s"]+|[\s",]+$/g, ""));
}

function rowAsLine(cells: string[], columns: string[]): string {
  const cell = (name: RegExp) => cells[columns.findIndex((column) => name.test(column))] ?? "";
  const type = cell(/^type/);
  let [gain, q] = [cell(/^gain/), cell(/^q$/)];
  // Where cells are parted by spaces, an empty gain leaves no trace.
  if (TAKES_ONLY_Q.test(type) && /[1-9]/.test(gain) && !q) [gain, q] = ["", gain];
  const given = Object.entries({ fc: cell(/^freq/), gain, q }).flatMap(([key, value]) =>
    value ? [key, value] : [],
  );
  return ["filter:", cell(/^enabled/) === "true" ? "on" : "off", type, ...given].join(" ");
}

export function linesOf(content: string): Line[] {
  const lines: Line[] = [];
  let columns = USUAL_COLUMNS;
  for (const [index, whole] of content.split(/\r{0,2}\n|[\r\u0085\u2028\u2029]/).entries()) {
    const raw = whole.trim();
    if (!raw) continue;
    let text = plainText(raw.slice(0, LONGEST_LINE)).toLowerCase().trim();
    if (TABLE_HEAD.test(text))
      columns = text
        .replaceAll(" (", "(")
        .split(/[\s,;"]+/)
        .filter(Boolean);
    const [, gap] = TABLE_ROW.exec(text) ?? [];
    if (gap) text = rowAsLine(cellsOf(text, gap), columns);
    // A spreadsheet wraps a line in quotes and pads it with empty cells.
    text = text
      .replace(/\s+/g, " ")
      .replace(/^[ ",;]+/, "")
      .replace(/(?<![ ",;])[ ",;]+$/, "");
    lines.push({ number: index + 1, text, raw });
  }
  return lines;
}
