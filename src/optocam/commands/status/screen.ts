import sparkly from "sparkly";
import { facts, table } from "../../../cli/table.ts";
import type { Paint } from "../../../core/paint.ts";
import { plural, printable } from "../../../core/text.ts";
import { labelOf } from "../../maintenance/cameras.ts";
import { CHART_MINUTES, type Status } from "../../maintenance/status.ts";
import type { CameraHealth } from "../../queue/health.ts";
import { size, span } from "../shared/format.ts";

const MOST_ROWS = 50;
const MOST_WARNINGS = 10;

const ago = (now: number, time: number | undefined) =>
  time === undefined ? "never" : `${span(now - time)} ago`;

function cameraRows(paint: Paint, readings: CameraHealth[]): string {
  const worstFirst = readings.toSorted((a, b) => b.dead - a.dead || b.backlog.oldestMs - a.backlog.oldestMs);
  const rows = (readings.length > MOST_ROWS ? worstFirst.slice(0, MOST_ROWS) : readings).map((reading) => {
    const { backlog, now } = reading;
    const oldest = backlog.photos > 0 ? span(backlog.oldestMs) : "-";
    const name = printable(labelOf(reading)) || "(no camera)";
    return [
      name,
      backlog.photos,
      oldest,
      reading.workers.length,
      reading.dead,
      ago(now, reading.storedAt),
      ago(now, reading.seenAt),
    ];
  });
  const rest = readings.length - rows.length;
  const grid = table(paint, ["CAMERA", "BACKLOG", "OLDEST", "WORKERS", "DEAD", "STORED", "SEEN"], rows);
  return rest > 0 ? `${grid}\n… and ${rest} that are doing better. --json has them all.` : grid;
}

export function statusScreen(paint: Paint, { redis, readings, totals, faults, warnings }: Status): string {
  const { backlog, minutes, now } = totals;
  const sum = (key: keyof (typeof minutes)[number]) =>
    minutes.reduce((total, minute) => total + minute[key], 0);
  // A minute without photos is a gap, not a low bar.
  const chart = (value: (minute: (typeof minutes)[number]) => number) =>
    paint.cyan(
      sparkly(
        minutes.map((minute) => (minute.photos > 0 ? value(minute) : "")),
        { minimum: 0 },
      ).replaceAll(" ", "·"),
    );
  const photos = sum("photos");
  const taken = backlog.pending > 0 ? `, ${backlog.pending} pending` : "";
  const overview = facts(paint, [
    ["Redis", printable(redis)],
    ["Camera", readings.length === 1 && readings[0]?.camera ? printable(labelOf(readings[0])) : undefined],
    [
      "Backlog",
      backlog.photos > 0
        ? `${plural(backlog.photos, "photo")} (${size(backlog.bytes)})${taken}`
        : paint.green("empty"),
    ],
    ["Oldest entry", backlog.photos > 0 ? span(backlog.oldestMs) : undefined],
    ["Workers alive", totals.workers],
    ["Dead letters", totals.dead > 0 ? paint.red(String(totals.dead)) : 0],
    ["Last success", ago(now, totals.storedAt)],
    [
      "Throughput",
      `${chart(({ bytes }) => bytes)}  ${plural(photos, "photo")}, ${size(sum("bytes"))} in ${CHART_MINUTES}m`,
    ],
    [
      "Latency",
      `${chart((minute) => minute.latency / minute.photos)}  ${photos > 0 ? `${span((1000 * sum("latency")) / photos)} on average` : "-"}`,
    ],
  ]);
  const notes = [
    ...faults.map(({ message, hint }) => `${paint.red("fault:")} ${printable(message)}\n  ${hint}`),
    ...warnings
      .slice(0, MOST_WARNINGS)
      .map(({ message, hint }) => `${paint.yellow("warning:")} ${printable(message)}\n  ${hint}`),
  ];
  return [overview, readings.length > 1 && cameraRows(paint, readings), notes.join("\n")]
    .filter(Boolean)
    .join("\n\n");
}
