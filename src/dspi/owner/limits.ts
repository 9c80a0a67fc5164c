// The range and the default of each number that an owner can be given.
import { LONGEST_TIMER_MS } from "../../core/clock.ts";
import { Failure } from "../../core/failure.ts";

export const BAUD = { min: 300, max: 4_000_000, default: 115_200 };
export const QUEUE_LIMIT = { min: 1, max: 100_000, default: 256 };
export const LINGER_MS = { min: 0, max: LONGEST_TIMER_MS, default: 30_000 };
export const WAIT_MS = { min: 0, max: LONGEST_TIMER_MS, default: 30_000 };

/** For a value that has not been through the command line's parser. */
export function inRange(name: string, value: number, { min, max }: { min: number; max: number }): number {
  if (typeof value === "number" && value >= min && value <= max) return Math.round(value);
  throw new Failure("invalid", `${name} must be a number from ${min} to ${max}.`);
}
