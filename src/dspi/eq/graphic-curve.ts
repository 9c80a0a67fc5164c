// A curve given as points, which Equalizer APO joins with straight lines on a scale of octaves.
import type { GainPoint } from "../presets/preset.ts";

/** `points` rise in frequency. Past either end the curve is level. */
export function gainAt(points: GainPoint[], hz: number): number {
  const next = points.findIndex((point) => point.hz > hz);
  const [below, above] = next < 0 ? [points.at(-1)] : [points[next - 1], points[next]];
  if (!below || !above) return (below ?? above)?.db ?? 0;
  return below.db + ((above.db - below.db) * Math.log(hz / below.hz)) / Math.log(above.hz / below.hz);
}

/** Curves in series, as one whose points rise in frequency. */
export function sumOfCurves(curves: GainPoint[][]): GainPoint[] {
  const rising = (points: GainPoint[]) => points.toSorted((one, other) => one.hz - other.hz);
  const sorted = curves.map(rising);
  if (sorted.length === 1) return sorted.flat();
  return rising(sorted.flat()).map(({ hz }) => ({
    hz,
    db: sorted.reduce((sum, points) => sum + gainAt(points, hz), 0),
  }));
}
