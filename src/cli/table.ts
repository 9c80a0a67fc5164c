import Table from "cli-table3";
import type { Paint } from "../core/paint.ts";
import type { Cell } from "./columns.ts";

const BORDERS =
  "top top-mid top-left top-right bottom bottom-mid bottom-left bottom-right left left-mid mid mid-mid right right-mid";
const NO_BORDERS = { ...Object.fromEntries(BORDERS.split(" ").map((name) => [name, ""])), middle: "  " };
const style = { head: [], border: [], "padding-left": 0, "padding-right": 0, compact: true };

export type { Cell };

/**
 * A table with titles and no borders, so that rows also suit grep and awk. Cells must be `printable`.
 * Its time grows faster than its rows: for a long list, use `alignColumns`.
 */
export function table(paint: Paint, head: string[], rows: Cell[][]): string {
  const grid = new Table({ head: head.map((title) => paint.bold(title)), chars: NO_BORDERS, style });
  grid.push(...rows);
  return grid.toString().replace(/ +$/gm, "");
}

/** Labelled values, one to a line. Rows without a value are left out. */
export const facts = (paint: Paint, rows: [label: string, value: Cell | undefined][]) =>
  table(
    paint,
    [],
    rows.flatMap(([label, value]) => (value === undefined ? [] : [[paint.dim(label), value]])),
  );
