import { clamp } from "../../../core/clamp.ts";
import type { Paint } from "../../../core/paint.ts";

const FLOOR_DB = -60;

/** A meter of `width` columns, and its figure. Silence is -Infinity. */
export function levelBar(
  paint: Paint,
  db: number,
  width: number,
  style: "green" | "yellow" = "green",
): string {
  const filled = Math.round(clamp(1 - db / FLOOR_DB, 0, 1) * width);
  return `${paint[style]("█".repeat(filled))}${paint.dim("·".repeat(width - filled))} ${levelText(db).padStart(5)} dB`;
}

export const levelText = (db: number) => (Number.isFinite(db) ? db.toFixed(1) : "-inf");
