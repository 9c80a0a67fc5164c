// What each of `doctor`'s checks gives.
import { Failure } from "../../core/failure.ts";

export interface Check {
  name: string;
  status: "ok" | "warning" | "failed";
  detail: string;
  hint?: string | undefined;
}

export type CheckResult = Omit<Check, "name">;

/** How many files or faults of one kind a check names. */
export const MOST_NAMED = 10;

export const ok = (detail: string): CheckResult => ({ status: "ok", detail });
export const warning = (detail: string, hint: string): CheckResult => ({ status: "warning", detail, hint });
export const failed = (detail: string, hint?: string): CheckResult => ({ status: "failed", detail, hint });

/** Runs a check. An error is one of its results, so that the other checks go on. */
export async function check(
  name: string,
  run: () => CheckResult[] | Promise<CheckResult[]>,
): Promise<Check[]> {
  try {
    return (await run()).map((result) => ({ name, ...result }));
  } catch (error) {
    const { message, hint } = Failure.from(error);
    return [{ name, ...failed(message, hint) }];
  }
}
