import ms from "ms";

/** Reads `500ms`, `30s` and the like as milliseconds. A bare number is taken in `bareUnit`. */
export function parseDuration(text: string, bareUnit: "ms" | "s" | "d"): number | undefined {
  const trimmed = text.trim();
  const value = trimmed && ms((/[a-z]/i.test(trimmed) ? trimmed : trimmed + bareUnit) as ms.StringValue);
  return typeof value === "number" && value >= 0 ? value : undefined;
}
