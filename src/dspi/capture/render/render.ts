// An observation as a line of JSON, or as text for people.
import type { Paint, Style } from "../../../core/paint.ts";
import { plural, printable } from "../../../core/text.ts";
import { latencyOf, type Observation } from "../analyse/analyser.ts";
import { directionOf } from "../analyse/channel-reader.ts";
import { FINDINGS } from "../analyse/findings.ts";
import { preciseIso } from "../traffic.ts";
import {
  argumentsObject,
  argumentsText,
  describeFrame,
  type Meaning,
  meaningOf,
  nameOf,
} from "./describe.ts";

const BYTES_PER_ROW = 24;
const MOST_ROWS = 4;

/** Each field's first byte and colour: sync and type, command or status, wValue, page, length, payload. */
const FIELD_STYLES: Record<"tx" | "rx", [at: number, style: Style][]> = {
  tx: [
    [0, "dim"],
    [2, "cyan"],
    [3, "yellow"],
    [5, "cyan"],
    [7, "blue"],
    [9, "green"],
  ],
  rx: [
    [0, "dim"],
    [2, "cyan"],
    [3, "blue"],
    [5, "green"],
  ],
};

export const spacedHex = (bytes: Buffer) => bytes.toString("hex").replace(/..(?=.)/g, "$& ");

/** Rows of hex. A whole frame is coloured by field, and anything else is red. */
export function hexRows(paint: Paint, bytes: Buffer, { isWhole = true, mostRows = Infinity } = {}): string[] {
  const fields: [number, Style][] = isWhole
    ? [...FIELD_STYLES[directionOf(bytes) ?? "rx"], [bytes.length - 2, "magenta"]]
    : [[0, "red"]];
  const rows: string[] = [];
  let start = 0;
  for (; start < bytes.length && rows.length < mostRows; start += BYTES_PER_ROW) {
    const parts: string[] = [];
    for (const [index, [at, style]] of fields.entries()) {
      const from = Math.max(at, start);
      const to = Math.min(fields[index + 1]?.[0] ?? bytes.length, start + BYTES_PER_ROW);
      if (from < to) parts.push(paint[style](spacedHex(bytes.subarray(from, to))));
    }
    rows.push(parts.join(" "));
  }
  if (start < bytes.length) rows.push(paint.dim(`and ${plural(bytes.length - start, "more byte")}`));
  return rows;
}

const isWhole = ({ kind }: Observation) => kind === "request" || kind === "reply" || kind === "notify";

export const meaningIn = (seen: Observation): Meaning =>
  isWhole(seen)
    ? meaningOf(seen.bytes, seen.request?.bytes)
    : { command: seen.request && nameOf(seen.request.bytes), arguments: [] };

export const commandIn = (seen: Observation) =>
  seen.kind === "request"
    ? nameOf(seen.bytes)
    : seen.request
      ? nameOf(seen.request.bytes)
      : meaningIn(seen).command;

export function observationJson(seen: Observation): object {
  const { time, direction, kind, id, finding, bytes } = seen;
  const meaning = meaningIn(seen);
  const latency = latencyOf(seen);
  return {
    ts: time === undefined ? undefined : preciseIso(time),
    direction,
    kind,
    request_id: id,
    command: meaning.command,
    status: meaning.status,
    arguments: meaning.arguments.length > 0 ? argumentsObject(meaning.arguments) : undefined,
    latency_ms: latency === undefined ? undefined : Math.round(latency * 1000) / 1000,
    finding,
    hex: bytes.toString("hex"),
  };
}

/** The local time of day. */
export function clockTime(time: number): string {
  const date = new Date(time);
  return new Date(time - date.getTimezoneOffset() * 60_000).toISOString().slice(-13, -1);
}

export function findingText({ finding, request }: Observation): string | undefined {
  if (finding !== "overlap" || !request) return finding && FINDINGS[finding];
  const whose = request.id ? ` (${printable(request.id)})` : "";
  return `${FINDINGS.overlap}: ${describeFrame(request.bytes)}${whose} has no reply yet`;
}

export function observationText(paint: Paint, seen: Observation, { hex }: { hex: boolean }): string {
  const { time, direction, kind, id, bytes } = seen;
  const { command, status, arguments: values } = meaningIn(seen);
  const latency = latencyOf(seen);
  const words = [
    time !== undefined && paint.dim(clockTime(time)),
    kind === "no_reply" ? "--" : direction === "tx" ? paint.yellow("tx") : paint.green("rx"),
    id && paint.dim(printable(id)),
    kind === "notify" && "notification",
    command ? paint.bold(command) : kind === "reply" && "reply",
    status && (status === "OK" ? status : paint.red(status)),
    isWhole(seen) ? argumentsText(values) : bytes.length > 0 && `(${plural(bytes.length, "byte")})`,
    latency !== undefined && paint.dim(`(${latency.toFixed(1)} ms)`),
  ];
  const finding = findingText(seen);
  return [
    words.filter(Boolean).join(" "),
    ...(hex ? hexRows(paint, bytes, { isWhole: isWhole(seen), mostRows: MOST_ROWS }) : []),
    ...(finding ? [paint.red(`! ${finding}`)] : []),
  ].join("\n    ");
}
