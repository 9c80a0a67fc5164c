// The lines of the screen. They fit 80 x 24, and the curve takes any rows beyond that.
import type { Size } from "../../../cli/screen.ts";
import type { Paint } from "../../../core/paint.ts";
import { printable } from "../../../core/text.ts";
import { banksIn, curvesOf } from "../../eq/curves.ts";
import { terminalPlot } from "../../eq/plot.ts";
import { PEQ_BANDS, range } from "../../protocol/chips.ts";
import { readable, valueText } from "../../settings/readable.ts";
import { levelBar } from "../shared/level-bar.ts";
import type { Mode, TuneSession } from "./session.ts";

const BAR_WIDTH = 20;
const HALF_WIDTH = 40;

function bandLines(session: TuneSession, picked: number | undefined, paint: Paint): string[] {
  const cell = (band: number) => {
    const name = `${session.channels[0]}.band.${band}`;
    const values = session.valuesOf(name);
    const rounded = {
      ...values,
      freq: Math.round(Number(values.freq)),
      q: Number(Number(values.q).toFixed(2)),
    };
    const words = valueText(name, readable(name, rounded)).replace(/^(.*) bypass$/, "off: $1");
    const text = `${band === picked ? ">" : " "}${String(band).padStart(2)} ${words}`;
    const style = band === picked ? paint.inverse : values.bypass || !values.type ? paint.dim : String;
    return style(text.padEnd(HALF_WIDTH).slice(0, HALF_WIDTH));
  };
  return range(PEQ_BANDS / 2, 1).map((band) => cell(band) + cell(band + PEQ_BANDS / 2));
}

/** The loudest input and the loudest output. */
function meterLine({ levels }: TuneSession, paint: Paint): string {
  const meter = (kind: string, label: string) => {
    const channels = levels?.channels.filter(({ channel }) => channel.startsWith(kind)) ?? [];
    const db = Math.max(...channels.map(({ peak_db }) => peak_db ?? Number.NEGATIVE_INFINITY));
    const clip = channels.some(({ clipped }) => clipped) ? paint.red("CLIP") : "    ";
    return ` ${label} ${levelBar(paint, db, BAR_WIDTH)} ${clip} `;
  };
  return meter("input", "In ") + meter("output", "Out");
}

export function screenLines(
  session: TuneSession,
  mode: Mode,
  paint: Paint,
  { columns, rows }: Size,
): string[] {
  const { readings, sampleRate } = session;
  const below = [
    ...bandLines(session, mode.band, paint),
    meterLine(session, paint),
    paint.yellow(printable(mode.question ?? session.message).slice(0, columns)),
    ...mode.help.map((line) => paint.dim(line)),
  ];
  const curves = curvesOf({ banks: banksIn(readings, sampleRate), settings: readings }, () => true);
  const room = rows - 1 - below.length;
  // The plot adds two lines for its axis, and one for each curve.
  const plot = terminalPlot(
    { title: "", curves, sampleRate },
    paint,
    columns,
    room - 2 - curves.length,
  ).split("\n");
  return [paint.bold(mode.title()), ...range(Math.max(0, room)).map((row) => plot[row] ?? ""), ...below];
}
