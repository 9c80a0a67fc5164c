import sparkly from "sparkly";
import { facts, table } from "../../../cli/table.ts";
import type { Paint } from "../../../core/paint.ts";
import { plural, printable } from "../../../core/text.ts";
import { type CameraStatus, CHART_MINUTES, type Status } from "../../maintenance/status.ts";
import { waitingCount } from "../../queue/health.ts";
import { size, span } from "../shared/format.ts";
import { ago, freeSpace, markOf, nameOf, versionOf, worstFirst } from "./cells.ts";

const MOST_ROWS = 50;
const MOST_WARNINGS = 10;

function cameraRows(paint: Paint, readings: CameraStatus[]): string {
  const shown = readings.length > MOST_ROWS ? worstFirst(readings).slice(0, MOST_ROWS) : readings;
  const rows = shown.map((reading) => {
    const { backlog, now, report } = reading;
    return [
      nameOf(reading),
      waitingCount(reading),
      backlog.photos > 0 ? span(backlog.oldestMs) : "-",
      reading.workers.length,
      reading.dead,
      ago(now, reading.storedAt),
      ago(now, reading.seenAt),
      freeSpace(reading),
      versionOf(report),
      paint.red(markOf(reading)),
    ];
  });
  const rest = readings.length - rows.length;
  const head = ["CAMERA", "WAITING", "OLDEST", "WORKERS", "DEAD", "STORED", "SEEN", "FREE", "VERSION", ""];
  const grid = table(paint, head, rows);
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
  const only = readings.length === 1 && readings[0]?.camera ? readings[0] : undefined;
  const overview = facts(paint, [
    ["Redis", printable(redis)],
    ["Camera", only && `${nameOf(only)}  ${paint.red(markOf(only))}`],
    ["Version", only?.report && versionOf(only.report)],
    ["Card", only?.report && `${freeSpace(only)} free, ${plural(waitingCount(only), "photo")} waiting`],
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
    ["Last seen", only && ago(now, only.seenAt)],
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
