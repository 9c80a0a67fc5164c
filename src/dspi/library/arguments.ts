// Programs in plain JavaScript can pass anything, so operations check what they are given.
import { Failure } from "../../core/failure.ts";

/** A name, or a slot's number, as it would be typed on the command line. */
export function nameArgument(value: unknown, what: string): string {
  if (typeof value === "string" || Number.isInteger(value)) return String(value);
  throw new Failure("invalid", `Give ${what} as a string or a whole number.`);
}
