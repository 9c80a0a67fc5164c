// The lines of `top`'s screen.
import { alignColumns, type Cell } from "../../../cli/columns.ts";
import type { Size } from "../../../cli/screen.ts";
import { type Paint, PLAIN } from "../../../core/paint.ts";
import { plural, printable } from "../../../core/text.ts";
import { labelOf } from "../../maintenance/cameras.ts";
import type { Incident } from "../../maintenance/incidents.ts";
import { waitingCount } from "../../queue/health.ts";
import { span } from "../shared/format.ts";
import { freeSpace, markOf, nameOf } from "../status/cells.ts";
import type { List } from "./list.ts";
import { type CameraRow, PANES, type Page, type Pane, type TopState } from "./state.ts";

const KEYS: Record<Pane, string> = {
  cameras: "enter only its photos  i details  r reclaim its stuck entries",
  pending: "t trace  p preview  r reclaim  R reclaim all",
  dead: "t trace  p preview  r retry  R retry all",
};

/** Two above the panes, a title for each, and two below. */
const FIXED_LINES = 7;

/** A name's end tells more than its start: the camera's ID, or the photo's number. */
const keepEnd = (text: string, width: number) => (text.length > width ? `…${text.slice(1 - width)}` : text);

const keepStart = (text: string, width: number) =>
  text.length > width ? `${text.slice(0, width - 1)}…` : text;

const briefly = (ms: number) => span(ms).split(" ")[0] ?? "";

/** Each pane gets an equal share of the lines, and passes on what it does not need. */
function shareLines(lines: number, wanted: number[]): number[] {
  const heights = wanted.map(() => 0);
  for (let left = lines; left > 0; left--) {
    const wanting = heights.map((height, at) =>
      height < (wanted[at] ?? 0) ? height : Number.POSITIVE_INFINITY,
    );
    const at = wanting.indexOf(Math.min(...wanting));
    heights[at] = (heights[at] ?? 0) + 1;
  }
  return heights;
}

const cameraCells = (row: CameraRow, columns: number): Cell[] => [
  keepEnd(nameOf(row), Math.max(columns - 56, 10)),
  waitingCount(row),
  row.backlog.stuck,
  row.dead,
  row.seenAt === undefined ? "never" : briefly(row.now - row.seenAt),
  freeSpace(row),
  markOf(row),
];

const photoCells = (row: Incident, columns: number): Cell[] => [
  keepEnd(printable(row.imageId), Math.floor(columns * 0.42)),
  row.state,
  briefly(row.ageMs),
  row.retries,
  printable(row.reason),
];

function paneLines<Row>(
  paint: Paint,
  list: List<Row>,
  { isActive, height, columns }: { isActive: boolean; height: number; columns: number },
  head: string[],
  cells: (row: Row, columns: number) => Cell[],
): string[] {
  const rows = list.visible(height);
  const [title = "", ...lines] = alignColumns([head, ...rows.map((row) => cells(row, columns))]);
  const body = Array.from({ length: height }, (_, at) => {
    const text = keepStart(lines[at] ?? (at === 0 ? "none" : ""), columns - 2);
    const isCursor = isActive && (rows.length > 0 ? rows[at] === list.selected : at === 0);
    // The mark shows the cursor where there is no colour.
    return isCursor ? paint.inverse(`> ${text}`.padEnd(columns)) : `  ${text}`;
  });
  return [(isActive ? paint.cyan : paint.dim)(paint.bold(keepStart(`  ${title}`, columns))), ...body];
}

function panes(paint: Paint, state: TopState, { columns, rows }: Size): string[] {
  const heights = shareLines(
    Math.max(rows - FIXED_LINES, PANES.length),
    PANES.map((pane) => Math.max(state[pane].rows.length, 1)),
  );
  return PANES.flatMap((pane, at) => {
    const layout = { isActive: state.pane === pane, height: heights[at] ?? 1, columns };
    const { index, rows } = state[pane];
    const more = pane !== "cameras" && state.incidents[pane].isPartial ? "+" : "";
    const place = `${layout.isActive && rows.length > 0 ? `${index + 1}/` : ""}${rows.length}${more}`;
    if (pane === "cameras") {
      const head = [`CAMERAS ${place}`, "WAITING", "STUCK", "DEAD", "SEEN", "FREE", ""];
      return paneLines(paint, state.cameras, layout, head, cameraCells);
    }
    const head = [
      `${pane === "dead" ? "DEAD LETTERS" : "STUCK ENTRIES"} ${place}`,
      "STATE",
      "FOR",
      "TRIES",
      "WHY",
    ];
    return paneLines(paint, state[pane], layout, head, photoCells);
  });
}

function pageLines(paint: Paint, page: Page, { columns, rows }: Size): string[] {
  const height = Math.max(rows - 2, 1);
  const lines = page.draw({ columns, rows: height }, paint !== PLAIN);
  page.top = Math.max(0, Math.min(page.top, lines.length - height));
  const body = Array.from({ length: height }, (_, at) => lines[page.top + at] ?? "");
  const scroll = lines.length > height ? "↑↓ scroll  " : "";
  return [
    paint.bold(keepEnd(printable(page.title), columns)),
    ...body,
    paint.dim(`${scroll}esc back  q quit`),
  ];
}

function summary(paint: Paint, { incidents, outage }: TopState, columns: number): string[] {
  const { redis, readings, totals, faults, warnings } = incidents.status;
  const time = new Date(totals.now).toTimeString().slice(0, 8);
  const silent = readings.filter(({ isSilent }) => isSilent).length;
  const figures = [
    `${totals.backlog.photos} queued, ${totals.backlog.stuck} stuck, ${totals.dead} dead, ${silent} silent`,
    plural(totals.workers, "worker"),
    `${plural(faults.length, "fault")}, ${plural(warnings.length, "warning")}`,
  ].join(", ");
  return [
    `${paint.bold("optocam top")}  ${time}  ${keepStart(printable(redis), columns - 23)}`,
    outage ? paint.red(keepStart(`Out of date: ${printable(outage)}`, columns)) : keepStart(figures, columns),
  ];
}

export function drawTop(paint: Paint, state: TopState, size: Size): string[] {
  state.size = size;
  if (state.page) return pageLines(paint, state.page, size);
  const { question, message, only, pane } = state;
  const filter = only ? `Only the photos of ${labelOf(only)}. Esc shows all.` : "";
  const note = keepStart(printable(question ? `${question.text} y/n` : message || filter), size.columns);
  return [
    ...summary(paint, state, size.columns),
    ...panes(paint, state, size),
    paint.yellow(note),
    paint.dim(keepStart(`↑↓ tab  ${KEYS[pane]}  q quit`, size.columns)),
  ];
}
