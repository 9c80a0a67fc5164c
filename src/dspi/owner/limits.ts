// The range and the default of each number that an owner can be given.
import { Failure } from "../../core/failure.ts";

/** Node fires a timer at once if it is set for longer than this. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export const BAUD = { min: 300, max: 4_000_000, default: 115_200 };
export const QUEUE_LIMIT = { min: 1, max: 100_000, default: 256 };
export const LINGER_MS = { min: 0, max: LONGEST_TIMER_MS, default: 30_000 };
export const WAIT_MS = { min: 0, max: LONGEST_TIMER_MS, default: 30_000 };

/** For a value that has not been through the command line's parser. */
export function inRange(name: string, value: number, { min, max }: { min: number; max: number }): number {
  if (typeof value === "number" && value >= min && value <= max) return Math.round(value);
  throw new Failure("invalid", `${name} must be a number from ${min} to ${max}.`);
}
