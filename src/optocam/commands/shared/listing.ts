import { alignColumns } from "../../../cli/columns.ts";
import { inSmallHeap } from "../../../cli/heap.ts";
import type { Output } from "../../../cli/output.ts";
import { type Cell, table } from "../../../cli/table.ts";
import { Failure, OUTCOMES } from "../../../core/failure.ts";
import { type Paint, PLAIN } from "../../../core/paint.ts";
import { jsonLine, printable } from "../../../core/text.ts";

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

async function printJson<T>(io: Output, { key, pages, end }: Listing<T>): Promise<void> {
  let count = 0;
  const close = (fields: object) =>
    io.line(`${count === 0 ? `{"${key}":[` : ""}],${jsonLine(fields).slice(1)}`);
  try {
    for await (const page of pages) {
      if (page.length > 0) io.stdout.write((count === 0 ? `{"${key}":[` : ",") + jsonLine(page).slice(1, -1));
      count += page.length;
      await io.stdout.drained();
    }
  } catch (error) {
    if (count === 0) throw error;
    // The object has been begun, so the failure has to end it.
    const failure = Failure.from(error);
    process.exitCode = OUTCOMES[failure.outcome].exit;
    return close(failure);
  }
  close({ outcome: "ok", ...end(count).fields });
}

/** Prints a list of any length in flat memory, as one JSON object or as a table. */
export const printListing = <T>(io: Output, listing: Listing<T>) =>
  (io.options.json ? printJson : printTable)(io, { ...listing, pages: inSmallHeap(listing.pages) });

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
