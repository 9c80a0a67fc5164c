// How both `doctor` commands print their checks and choose their exit status.
import { Failure } from "../core/failure.ts";
import type { Paint } from "../core/paint.ts";
import { plural, printable, withoutPasswords } from "../core/text.ts";
import type { Output } from "./output.ts";
import { wrap } from "./wrap.ts";

export interface ReportedCheck {
  name: string;
  /** A warning is worth knowing, and does not fail the command. */
  status: "ok" | "warning" | "failed";
  detail: string;
  /** What to do, the likeliest cure first. */
  advice: string[];
}

export interface CheckReport {
  checks: ReportedCheck[];
  /** The keys of the JSON result. */
  fields: object;
  /** Closing words for when no check failed. */
  allClear?: string;
}

const NAME_WIDTH = 12;
const DETAIL_COLUMN = "FAILED ".length + NAME_WIDTH;

function checkLines(paint: Paint, check: ReportedCheck, columns: number | undefined): string[] {
  const marks = { ok: paint.green("ok    "), warning: paint.yellow("warn  "), failed: paint.red("FAILED") };
  const wrapped = (text: string, indent: number) => wrap(printable(withoutPasswords(text)), columns, indent);
  const bullet = (index: number) => (check.advice.length > 1 ? `${index + 1}.` : "->");
  return [
    `${marks[check.status]} ${check.name.padEnd(NAME_WIDTH)}${wrapped(check.detail, DETAIL_COLUMN)}`,
    ...check.advice.map(
      (text, index) => `${" ".repeat(DETAIL_COLUMN)}${bullet(index)} ${wrapped(text, DETAIL_COLUMN + 3)}`,
    ),
  ];
}

/** Prints the checks. The outcome is `failed` if any of them failed. */
export function reportChecks(io: Output, { checks, fields, allClear }: CheckReport): Promise<void> {
  const { columns } = io.stdout;
  const render = (paint: Paint) => checks.flatMap((check) => checkLines(paint, check, columns)).join("\n");
  const failed = checks.filter(({ status }) => status === "failed").map(({ name }) => name);
  if (failed.length === 0)
    return io.result(fields, (paint) => render(paint) + (allClear ? `\n\n${wrap(allClear, columns)}` : ""));
  const message = `${plural(failed.length, "check")} failed: ${[...new Set(failed)].join(", ")}.`;
  return io.fail(new Failure("failed", message, { fields }), { render });
}
