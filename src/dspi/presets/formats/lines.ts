// The lines of a text file in one spelling, whichever program or hand wrote them.
import { plainText } from "../../settings/numbers.ts";
import { badFile } from "../preset.ts";
import { RewTable } from "./rew-table.ts";

export interface TextLine {
  number: number;
  /** With plain signs and single spaces, in lower case. A row of REW's table reads as a `filter:` line. */
  text: string;
  /** As it stands in the file, for paths. */
  raw: string;
}

/** No setting is this long, so the rest of a longer line is never looked at. */
export const LONGEST_LINE = 1000;
const MAX_LINES = 50_000;

export function linesOf(name: string, content: string): TextLine[] {
  const all = content.split(/\r{0,2}\n|[\r\u0085\u2028\u2029]/, MAX_LINES + 1);
  if (all.length > MAX_LINES)
    throw badFile(name, `a preset has at most ${MAX_LINES} lines`, "Check that this is the right file.");
  const table = new RewTable();
  return all.flatMap((whole, index) => {
    const raw = whole.trim();
    if (!raw) return [];
    const text = table
      .rewrite(plainText(whole.replace(/^ +/, "").slice(0, LONGEST_LINE)).toLowerCase())
      .replace(/\s+/g, " ")
      // A spreadsheet wraps a line in quotes and pads it with empty cells.
      .replace(/^[ ",;]+|(?<![ ",;])[ ",;]+$/g, "");
    return { number: index + 1, text, raw };
  });
}
