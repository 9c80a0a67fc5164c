import { stripVTControlCharacters } from "node:util";

export type Cell = string | number;

const widthOf = (cell: Cell) => stripVTControlCharacters(String(cell)).length;

/**
 * One line for each row, with the cells lined up two spaces apart. Cells may be coloured, and must be
 * `printable`. To print a long list page by page, pass the same `widths` each time: columns then only grow.
 */
export function alignColumns(rows: Cell[][], widths: number[] = []): string[] {
  for (const row of rows)
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, widthOf(cell));
  const padded = (cell: Cell, column: number) => cell + " ".repeat((widths[column] ?? 0) - widthOf(cell));
  return rows.map((row) => row.map(padded).join("  ").trimEnd());
}
