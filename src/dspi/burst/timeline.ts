import type { Paint } from "../../core/paint.ts";
import { plural, printable } from "../../core/text.ts";
import type { RaceEvent } from "../device/diagnostics/race.ts";
import { Status, statusName } from "../protocol/commands/status.ts";
import { decodeReply } from "../protocol/frames.ts";
import type { RequestResult } from "./totals.ts";
import type { Collision } from "./unqueued.ts";

const MOST_CALLERS = 3;
const COLUMN_WIDTH = 4;
const HEX_SHOWN = 22;

const callersOf = (event: RaceEvent) => (event.kind === "reply" ? event.takenBy : [event.caller]);
const hasFailed = (result: RequestResult | undefined) =>
  result !== undefined && (result.mismatched || result.outcome !== "ok");

/** The callers in the first fault, and the one whose reply they took. A lone caller is shown with one that it overlapped. */
function callersToShow({ results, events }: Collision): number[] {
  const firstFault = events.find(
    (event) => event.kind !== "write" && callersOf(event).some((caller) => hasFailed(results[caller])),
  );
  const failed = firstFault ? callersOf(firstFault).filter((caller) => hasFailed(results[caller])) : [];
  const owner = firstFault?.kind === "reply" && firstFault.answers !== undefined ? [firstFault.answers] : [];
  const shown = new Set([...owner, ...failed]);
  if (firstFault && shown.size === 1) {
    const before = events.slice(0, events.indexOf(firstFault));
    const writers = before.flatMap((event) => (event.kind === "write" ? event.caller : []));
    const sinceItBegan = writers.slice(writers.findIndex((caller) => shown.has(caller)));
    const rival = sinceItBegan.find((caller) => !shown.has(caller));
    if (rival !== undefined) shown.add(rival);
  }
  return [...shown].slice(0, MOST_CALLERS).sort((a, b) => a - b);
}

export interface TimelineRow {
  at_ms: number;
  /** One mark for each of the callers shown. */
  marks: string[];
  hex?: string;
  what: string;
  isFault: boolean;
}

/** The first collision as rows: who wrote what, and whose reply went to whom. */
export function timelineOf(collision: Collision): {
  callers: string[];
  labels: string[];
  others: number;
  rows: TimelineRow[];
} {
  const { results, events } = collision;
  const shown = callersToShow(collision);
  const label = (caller: number) => `#${results[caller]?.id.split("-").at(-1)}`;
  const pieces = new Map<number, number>();
  const waiting = new Set<number>();
  const rows: TimelineRow[] = [];
  for (const event of events) {
    const involved = callersOf(event).filter((caller) => shown.includes(caller));
    const answers = event.kind === "reply" && shown.includes(event.answers ?? -1) ? event.answers : undefined;
    if (involved.length === 0 && answers === undefined) continue;
    const failed = involved.filter((caller) => hasFailed(results[caller]));
    const mark = (caller: number) => {
      if (!involved.includes(caller)) return waiting.has(caller) ? "│" : " ";
      return event.kind === "write" ? "▶" : failed.includes(caller) ? "✗" : "✓";
    };
    const row = {
      at_ms: event.at,
      marks: shown.map(mark),
      isFault: event.kind !== "write" && failed.length > 0,
    };
    if (event.kind === "write") {
      const piece = (pieces.get(event.caller) ?? 0) + 1;
      pieces.set(event.caller, piece);
      waiting.add(event.caller);
      const what = piece === 1 ? `asks: ${results[event.caller]?.asked}` : `writes piece ${piece}`;
      rows.push({ ...row, hex: event.hex, what: `${label(event.caller)} ${what}` });
      continue;
    }
    for (const caller of involved) waiting.delete(caller);
    if (event.kind === "timeout") {
      rows.push({ ...row, what: `${label(event.caller)} gives up: no reply` });
      continue;
    }
    const { status } = decodeReply(Buffer.from(event.hex, "hex"));
    const whose =
      status !== Status.OK
        ? statusName(status)
        : event.answers === undefined
          ? "a stray reply"
          : `${label(event.answers)}'s reply`;
    const more = event.takenBy.length - involved.length;
    const takers = [...involved.map(label), ...(more > 0 ? [`+${more}`] : [])].join(" ");
    rows.push({ ...row, hex: event.hex, what: `${whose} goes to ${takers || "nobody"}` });
  }
  return {
    callers: shown.map((caller) => results[caller]?.id ?? ""),
    labels: shown.map(label),
    others: results.length - shown.length,
    rows,
  };
}

export function drawTimeline(paint: Paint, { labels, others, rows }: ReturnType<typeof timelineOf>): string {
  const width = Math.max(COLUMN_WIDTH, ...labels.map((text) => text.length + 1));
  const columns = (marks: string[]) => marks.map((mark) => mark.padEnd(width)).join("");
  const bytes = (hex = "") =>
    (hex.length > HEX_SHOWN ? `${hex.slice(0, HEX_SHOWN - 2)}…` : hex).padEnd(HEX_SHOWN);
  return [
    paint.bold(`The first collision${others > 0 ? ` (${plural(others, "other caller")} not shown)` : ""}`),
    paint.dim(`${"ms".padStart(7)}  ${columns(labels)}on the wire`),
    ...rows.map(({ at_ms, marks, hex, what, isFault }) => {
      const text = printable(what);
      return `${at_ms.toFixed(2).padStart(7)}  ${columns(marks)}${paint.dim(bytes(hex))}  ${isFault ? paint.red(text) : text}`;
    }),
  ].join("\n");
}
