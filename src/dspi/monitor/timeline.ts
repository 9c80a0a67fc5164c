// Which kinds of event happened when, in a fixed amount of memory however long the run.

const TIMELINE_ROWS = ["watched", "link", "restart", "lock", "counters", "clipping", "changes"] as const;
export type TimelineRow = (typeof TIMELINE_ROWS)[number];

export interface TimelineJson {
  start: string;
  column_ms: number;
  /** One character for each column: `#` where something happened, else `.`. */
  rows: Record<TimelineRow, string>;
}

const COLUMNS = 64;

export class Timeline {
  private columnMs = 1000;
  private readonly marks = new Map(TIMELINE_ROWS.map((row) => [row, new Set<number>()]));
  private lastColumn = 0;

  constructor(private readonly start: number) {}

  mark(row: TimelineRow, from: number, to = from): void {
    while (this.columnOf(to) >= COLUMNS) this.halve();
    this.lastColumn = Math.max(this.lastColumn, this.columnOf(to));
    for (let column = this.columnOf(Math.min(from, to)); column <= this.columnOf(to); column++)
      this.marks.get(row)?.add(column);
  }

  toJSON(): TimelineJson {
    const text = (marks: Set<number>) =>
      Array.from({ length: this.lastColumn + 1 }, (_, column) => (marks.has(column) ? "#" : ".")).join("");
    const rows = Object.fromEntries([...this.marks].map(([row, marks]) => [row, text(marks)]));
    return {
      start: new Date(this.start).toISOString(),
      column_ms: this.columnMs,
      rows: rows as TimelineJson["rows"],
    };
  }

  /** The clock may have been set back since the start. */
  private columnOf(time: number): number {
    return Math.max(0, Math.floor((time - this.start) / this.columnMs));
  }

  private halve(): void {
    this.columnMs *= 2;
    this.lastColumn >>= 1;
    for (const [row, marks] of this.marks)
      this.marks.set(row, new Set([...marks].map((column) => column >> 1)));
  }
}
