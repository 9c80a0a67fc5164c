// Frequency responses, drawn in Braille dots or as SVG.

import { clamp } from "../../core/clamp.ts";
import type { Paint, Style } from "../../core/paint.ts";
import { range } from "../protocol/chips.ts";
import { sweep } from "../protocol/filters/response.ts";
import { describeChannels } from "../settings/channels.ts";
import { type Curve, gainsOf, HIGH_HZ, LOW_HZ, peakOf } from "./curves.ts";

export interface Plot {
  title: string;
  curves: Curve[];
  sampleRate: number;
}

const TICKS_HZ = [20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 20_000];
/** A stop band falls without end, and would flatten everything else. */
const DEEPEST_DB = 36;

const signed = (db: number) => `${db > 0 ? "+" : ""}${db}`;
const hertz = (hz: number) => (hz >= 1000 ? `${hz / 1000}k` : String(hz));
const across = (hz: number) => Math.log(hz / LOW_HZ) / Math.log(HIGH_HZ / LOW_HZ);

function legend(curve: Curve, sampleRate: number): string {
  const { db, hz } = peakOf(curve, sampleRate);
  const level = curve.level ? `level ${signed(curve.level)} dB, ` : "";
  const shape = curve.bands.length > 0 || curve.points ? `peak ${signed(db)} dB at ${hz} Hz` : "flat";
  return `${curve.label ? `${curve.label}, ` : ""}${describeChannels(curve.channels)}: ${level}${shape}`;
}

/** The curves at `count` points, and a scale of whole steps that holds them. */
function measure({ curves, sampleRate }: Plot, count: number) {
  const traces = curves.map((curve) => gainsOf(curve, sweep(count), sampleRate));
  const peaks = traces.map((gains) => Math.max(...gains));
  const lowest = Math.max(Math.min(0, ...traces.flat()), Math.min(0, ...peaks) - DEEPEST_DB);
  const highest = Math.max(0, ...peaks);
  const step = [3, 6, 12, 24].find((candidate) => highest - lowest <= 6 * candidate) ?? 48;
  const [top, bottom] = [
    Math.max(step, Math.ceil(highest / step) * step),
    Math.min(-step, Math.floor(lowest / step) * step),
  ];
  return { traces, top, bottom, step };
}

const STYLES: Style[] = ["cyan", "magenta", "yellow", "green", "blue", "red"];
const ROWS_PER_STEP = 3;
const MARGIN = 9;
/** The bit of each dot of a Braille cell, by column and row. */
const DOTS = [0x01, 0x02, 0x04, 0x40, 0x08, 0x10, 0x20, 0x80];

export function terminalPlot(
  plot: Plot,
  paint: Paint,
  width: number,
  mostRows = Number.POSITIVE_INFINITY,
): string {
  const columns = clamp(width, 40, 140) - MARGIN - 1;
  const { traces, top, bottom, step } = measure(plot, 2 * columns);
  const rowsPerStep = clamp(Math.floor(((mostRows - 1) * step) / (top - bottom)), 1, ROWS_PER_STEP);
  const rows = ((top - bottom) / step) * rowsPerStep + 1;
  const cells = range(rows).map(() => range(columns).map(() => ({ dots: 0, curve: 0 })));
  for (const [curve, gains] of traces.entries()) {
    const heights = gains.map((gain) => Math.round(1.5 + ((top - gain) / step) * rowsPerStep * 4));
    for (const [x, y] of heights.entries()) {
      const before = heights[x - 1] ?? y;
      for (let dot = Math.min(y, before + 1); dot <= Math.min(Math.max(y, before - 1), 4 * rows); dot++) {
        const cell = cells[dot >> 2]?.[x >> 1];
        if (cell) Object.assign(cell, { curve, dots: cell.dots | (DOTS[4 * (x & 1) + (dot & 3)] as number) });
      }
    }
  }
  const colour = (curve: number) => paint[STYLES[curve % STYLES.length] as Style];
  const lines = cells.map((row, at) => {
    const db = top - (at * step) / rowsPerStep;
    const label = at % rowsPerStep === 0 ? `${signed(db)} dB ┤` : "│";
    const drawn = row.map(({ dots, curve }) =>
      dots ? colour(curve)(String.fromCharCode(0x2800 + dots)) : db === 0 ? paint.dim("┈") : " ",
    );
    return (paint.dim(label.padStart(MARGIN)) + drawn.join("")).trimEnd();
  });
  const ticks = TICKS_HZ.map((hz) => ({ label: hertz(hz), column: Math.round(across(hz) * (columns - 1)) }));
  const axis = range(columns).map((column) => (ticks.some((tick) => tick.column === column) ? "┬" : "─"));
  const labels = ticks.reduce(
    (line, { label, column }) => {
      const start = MARGIN + column - (label.length >> 1);
      return start > line.length ? line.padEnd(start) + label : line;
    },
    "Hz".padStart(MARGIN - 3),
  );
  const legends = plot.curves.map((curve, at) => `${colour(at)("━━")} ${legend(curve, plot.sampleRate)}`);
  return [...lines, paint.dim("└".padStart(MARGIN) + axis.join("")), paint.dim(labels), ...legends].join(
    "\n",
  );
}

const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];
const FRAME = { left: 60, top: 40, width: 800, height: 360 };

const xmlText = (text: string) =>
  text.replace(/[<>&"]/g, (mark) => `&#${mark.charCodeAt(0)};`).replace(/[\ufffe\uffff]/g, "");

/** The title must be `printable`. */
export function svgPlot(plot: Plot): string {
  const { left, width, height } = FRAME;
  const { traces, top, bottom, step } = measure(plot, 2 * width);
  const x = (part: number) => (left + part * width).toFixed(1);
  const y = (db: number) => (FRAME.top + ((top - Math.max(db, bottom)) / (top - bottom)) * height).toFixed(1);
  const text = (words: string, atX: number | string, atY: number | string, more = "") =>
    `<text x="${atX}" y="${atY}"${more}>${xmlText(words)}</text>`;
  const base = FRAME.top + height;
  const size = [left + width + 30, base + 40 + 20 * plot.curves.length];
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${size[0]}" height="${size[1]}" viewBox="0 0 ${size.join(" ")}" font-family="sans-serif" font-size="13">`,
    `<title>${xmlText(plot.title)}</title><rect width="100%" height="100%" fill="white"/>`,
    text(plot.title, left, 24, ' font-size="16"'),
    ...TICKS_HZ.map(
      (hz) =>
        `<path d="M${x(across(hz))} ${FRAME.top}V${base}" stroke="#ddd"/>${text(`${hertz(hz)}Hz`, x(across(hz)), base + 18, ' text-anchor="middle"')}`,
    ),
    ...range((top - bottom) / step + 1)
      .map((line) => top - line * step)
      .map(
        (db) =>
          `<path d="M${left} ${y(db)}h${width}" stroke="${db ? "#ddd" : "#888"}"/>${text(`${signed(db)} dB`, left - 6, y(db), ' dy="4" text-anchor="end"')}`,
      ),
    ...plot.curves.map((curve, at) => {
      const colour = COLOURS[at % COLOURS.length];
      const points = traces[at]
        ?.map((gain, point, all) => `${x(point / (all.length - 1))},${y(gain)}`)
        .join(" ");
      return `<polyline fill="none" stroke="${colour}" stroke-width="2" points="${points}"/>${text(legend(curve, plot.sampleRate), left, base + 44 + 20 * at, ` fill="${colour}"`)}`;
    }),
    "</svg>\n",
  ].join("\n");
}
