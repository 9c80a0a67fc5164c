/** Rows with a cursor that stays on its row when they are replaced, so that a key acts on what was chosen. */
export class List<Row> {
  rows: Row[] = [];
  index = 0;
  private top = 0;
  private height = 1;

  constructor(private readonly idOf: (row: Row) => string) {}

  get selected(): Row | undefined {
    return this.rows[this.index];
  }

  replace(rows: Row[]): void {
    const id = this.selected && this.idOf(this.selected);
    const index = rows.findIndex((row) => this.idOf(row) === id);
    this.rows = rows;
    this.moveTo(index < 0 ? this.index : index);
  }

  /** Gives false if `key` is not one that moves. */
  move(key: string): boolean {
    const { index, height, rows } = this;
    const target = new Map([
      ...["up", "k"].map((name) => [name, index - 1] as const),
      ...["down", "j"].map((name) => [name, index + 1] as const),
      ["pageup", index - height],
      ["pagedown", index + height],
      ["home", 0],
      ["end", rows.length],
    ]).get(key);
    if (target !== undefined) this.moveTo(target);
    return target !== undefined;
  }

  /** The rows that fit, scrolled no further than it takes to show the cursor. */
  visible(height: number): Row[] {
    this.height = height;
    const top = Math.min(this.top, this.index, Math.max(this.rows.length - height, 0));
    this.top = Math.max(top, this.index - height + 1);
    return this.rows.slice(this.top, this.top + height);
  }

  private moveTo(index: number): void {
    this.index = Math.max(0, Math.min(index, this.rows.length - 1));
  }
}
