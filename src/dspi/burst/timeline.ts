import type { Paint } from "../../core/paint.ts";
import { plural, printable } from "../../core/text.ts";
import type { RaceEvent } from "../device/diagnostics/race.ts";
import { Status, statusName } from "../protocol/commands/status.ts";
import { decodeReply } from "../protocol/frames.ts";
import type { RequestResult } from "./tally.ts";
import type { Collision } from "./unqueued.ts";

const LANES = 3;
const LANE_WIDTH = 4;
const HEX_SHOWN = 22;

const callersOf = (event: RaceEvent) => (event.kind === "reply" ? event.takenBy : [event.caller]);
const isWronged = (shot: RequestResult | undefined) =>
  shot !== undefined && (shot.mismatched || shot.outcome !== "ok");

/** The first wronged callers, and the one whose reply they took. One that lost its reply is shown with a rival. */
function castOf({ shots, events }: Collision): number[] {
  const blow = events.find(
    (event) => event.kind !== "write" && callersOf(event).some((caller) => isWronged(shots[caller])),
  );
  const victims = blow ? callersOf(blow).filter((caller) => isWronged(shots[caller])) : [];
  const owner = blow?.kind === "reply" && blow.answers !== undefined ? [blow.answers] : [];
  const cast = new Set([...owner, ...victims]);
  if (blow && cast.size === 1) {
    const before = events.slice(0, events.indexOf(blow));
    const writers = before.flatMap((event) => (event.kind === "write" ? event.caller : []));
    const sinceItBegan = writers.slice(writers.findIndex((caller) => cast.has(caller)));
    const rival = sinceItBegan.find((caller) => !cast.has(caller));
    if (rival !== undefined) cast.add(rival);
  }
  return [...cast].slice(0, LANES).sort((a, b) => a - b);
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
  const { shots, events } = collision;
  const cast = castOf(collision);
  const label = (caller: number) => `#${shots[caller]?.id.split("-").at(-1)}`;
  const pieces = new Map<number, number>();
  const waiting = new Set<number>();
  const rows: TimelineRow[] = [];
  for (const event of events) {
    const involved = callersOf(event).filter((caller) => cast.includes(caller));
    const answers = event.kind === "reply" && cast.includes(event.answers ?? -1) ? event.answers : undefined;
    if (involved.length === 0 && answers === undefined) continue;
    const wronged = involved.filter((caller) => isWronged(shots[caller]));
    const mark = (caller: number) => {
      if (!involved.includes(caller)) return waiting.has(caller) ? "│" : " ";
      return event.kind === "write" ? "▶" : wronged.includes(caller) ? "✗" : "✓";
    };
    const row = {
      at_ms: event.at,
      marks: cast.map(mark),
      isFault: event.kind !== "write" && wronged.length > 0,
    };
    if (event.kind === "write") {
      const piece = (pieces.get(event.caller) ?? 0) + 1;
      pieces.set(event.caller, piece);
      waiting.add(event.caller);
      const what = piece === 1 ? `asks: ${shots[event.caller]?.asked}` : `writes piece ${piece}`;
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
    callers: cast.map((caller) => shots[caller]?.id ?? ""),
    labels: cast.map(label),
    others: shots.length - cast.length,
    rows,
  };
}

export function drawTimeline(paint: Paint, { labels, others, rows }: ReturnType<typeof timelineOf>): string {
  const width = Math.max(LANE_WIDTH, ...labels.map((text) => text.length + 1));
  const lanes = (marks: string[]) => marks.map((mark) => mark.padEnd(width)).join("");
  const bytes = (hex = "") =>
    (hex.length > HEX_SHOWN ? `${hex.slice(0, HEX_SHOWN - 2)}…` : hex).padEnd(HEX_SHOWN);
  return [
    paint.bold(`The first collision${others > 0 ? ` (${plural(others, "other caller")} not shown)` : ""}`),
    paint.dim(`${"ms".padStart(7)}  ${lanes(labels)}on the wire`),
    ...rows.map(({ at_ms, marks, hex, what, isFault }) => {
      const story = printable(what);
      return `${at_ms.toFixed(2).padStart(7)}  ${lanes(marks)}${paint.dim(bytes(hex))}  ${isFault ? paint.red(story) : story}`;
    }),
  ].join("\n");
}
