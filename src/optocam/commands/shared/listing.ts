import { alignColumns } from "../../../cli/columns.ts";
import { inSmallHeap } from "../../../cli/heap.ts";
import type { Output } from "../../../cli/output.ts";
import { type Cell, table } from "../../../cli/table.ts";
import { type Paint, PLAIN } from "../../../core/paint.ts";
import { printable } from "../../../core/text.ts";
import { printJsonList } from "./json-list.ts";

interface Listing<T> {
  /** The JSON key of the list. */
  key: string;
  pages: AsyncIterable<T[]>;
  head: string[];
  row(item: T): Cell[];
  /** The other JSON keys and the closing words, once the list has been gone through. */
  end(count: number): { fields: object; words: string[] };
}

/** cli-table3 takes time that grows faster than its rows, so longer lists are padded as they come. */
const TABLE_ROWS = 200;

/** On a terminal that is too narrow, the last columns get a line of their own. */
export function fitTable(
  paint: Paint,
  head: string[],
  rows: Cell[][],
  columns = Number.POSITIVE_INFINITY,
): string {
  const first = (count: number, paint = PLAIN) =>
    table(
      paint,
      head.slice(0, count),
      rows.map((row) => row.slice(0, count)),
    ).split("\n");
  let count = head.length;
  while (count > 1 && first(count).some((line) => line.length > columns)) count--;
  const [titles, ...lines] = first(count, paint);
  if (count === head.length) return [titles, ...lines].join("\n");
  // Cells on the second line get their column's title in front, except the last, which is a sentence.
  const titled = (cell: Cell, at: number) =>
    at < head.length - 1 ? `${head[at]?.toLowerCase()} ${cell}` : cell;
  const rest = (row: Cell[] = []) => paint.dim(`  ${row.map(titled).slice(count).join("; ")}`);
  return [titles, ...lines.flatMap((line, at) => [line, rest(rows[at])])].join("\n");
}

/** Prints a list of any length in flat memory, as one JSON object or as a table. */
export function printListing<T>(io: Output, listing: Listing<T>): Promise<void> {
  const pages = inSmallHeap(listing.pages);
  return io.options.json
    ? printJsonList(io, listing.key, pages, (count) => listing.end(count).fields)
    : printTable(io, { ...listing, pages });
}

async function printTable<T>(io: Output, listing: Listing<T>): Promise<void> {
  const { head } = listing;
  const widths: number[] = [];
  let rows: string[][] = [];
  let count = 0;
  for await (const page of listing.pages) {
    rows.push(...page.map((item) => listing.row(item).map((cell) => printable(String(cell)))));
    count += page.length;
    if (count <= TABLE_ROWS || rows.length === 0) continue;
    if (rows.length === count) rows.unshift(head);
    if (!io.options.quiet) io.line(alignColumns(rows, widths).join("\n"));
    rows = [];
    await io.stdout.drained();
  }
  const words = listing.end(count).words.map(printable);
  await io.result({}, (paint) =>
    [
      ...(rows.length > 0 ? [fitTable(paint, head, rows, io.stdout.columns)] : []),
      ...(count > 0 ? [""] : []),
      ...words,
    ].join("\n"),
  );
}
