// REW's table form, as REW writes it or a spreadsheet saves it again. Each row becomes a `filter:` line.

const COLUMNS = {
  enabled: /^enabled/,
  type: /^(filter.?)?type/,
  fc: /^freq\D*$/,
  gain: /^gain/,
  q: /^q$/,
  shape: /^shape/,
};
const USUAL_HEAD = ["number", "enabled", "control", "type", "frequency", "gain", "q"];
const TAKES_ONLY_Q = /^([lh]p_?q|ap|all_?pass|no|notch(_?q)?)$/;
const TWO_WORD_TYPE = /\b([lh][sp]c?|notch|all) +(\d+ ?db|q\b|pass)/;
const UNIT = / +(?=\(|(?:hz|db|ms)\b)/g;

/** A separator, where an even number of quotes follows it. */
const unquoted = (separator: string) => new RegExp(`(?:${separator})(?=(?:[^"]*"[^"]*")*[^"]*$)`);

/** By a mark of the header, in order of preference. After "comma and space", a comma between digits is decimal. */
const SEPARATORS: [mark: RegExp, separator: RegExp][] = [
  [/;/, unquoted(";")],
  [/\t/, unquoted("\t")],
  [/\|/, /\|/],
  [/^[^,]*,"? |, enabled/, unquoted(String.raw`,(?!\d)|(?<!\d),`)],
  [/,/, unquoted(",")],
];

const separatorIn = (text: string) => SEPARATORS.find(([mark]) => mark.test(text))?.[1] ?? /\s+/;

const cellsOf = (line: string, separator: RegExp) =>
  line.split(separator).map((cell) => cell.replaceAll('"', "").trim());

/** Takes a file's lines in order, in lower case. */
export class RewTable {
  private head = USUAL_HEAD;
  private separator: RegExp | undefined;

  /** Gives the line as it is, unless it is a row. */
  rewrite(line: string): string {
    if (["enabled", "type", "freq"].every((word) => line.includes(word))) {
      this.separator = separatorIn(line);
      this.head = cellsOf(line.replace(UNIT, ""), this.separator);
      return line;
    }
    if (/^\W*(#|notes|filter)/.test(line) || !/\b(true|false)\b/.test(line)) return line;
    // Rows that were copied without their header show their separator after the number.
    const start = /^"?\d+"?[\s,;]+"?(true|false)/.exec(line)?.[0];
    const separator = this.separator ?? (start && separatorIn(start));
    if (!separator) return line;
    const cells = cellsOf(
      line.replace(TWO_WORD_TYPE, (_, first, second) => `${first}_${second.replace(" ", "")}`),
      separator,
    );
    const cell = (column: RegExp) => cells[this.head.findIndex((name) => column.test(name))] ?? "";
    const type = cell(COLUMNS.type);
    let [gain, q] = [cell(COLUMNS.gain), cell(COLUMNS.q)];
    // Where cells are parted by spaces, an empty gain leaves no trace.
    if (TAKES_ONLY_Q.test(type) && /[1-9]/.test(gain) && !q) [gain, q] = ["", gain];
    // A crossover's shape is passed on to be refused: without it, the row would read as a gentler filter.
    const shape = cell(COLUMNS.shape);
    const given = Object.entries({ fc: cell(COLUMNS.fc), gain, q, shape }).filter(([, value]) => value);
    const enabled = cell(COLUMNS.enabled);
    const state = enabled === "true" ? "on" : enabled === "false" ? "off" : "";
    return ["filter:", state, type, ...given.flat()].join(" ");
  }
}
