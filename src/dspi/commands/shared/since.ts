import { InvalidArgumentError } from "commander";
import type { ToolCommand } from "../../../cli/command.ts";
import { parseDuration } from "../../../core/duration.ts";

function pastTime(text: string): number {
  // JavaScript takes a bare date as UTC, and a date with a time as local.
  const time = /^\d{4}-\d\d-\d\d/.test(text)
    ? Date.parse(text.length === 10 ? `${text}T00:00` : text)
    : Date.now() - (parseDuration(text, "s") ?? Number.NaN);
  if (!Number.isNaN(time)) return time;
  throw new InvalidArgumentError("Give a duration such as 12h, or a date such as '2027-01-31 22:00'.");
}

/** The option's value is a time, as `Date.now()` gives. */
export const withSince = (command: ToolCommand, what: string) =>
  command.setting("--since <when>", `${what} since this date, or this long ago`, { parse: pastTime });
