import { Failure } from "../../../core/failure.ts";
import { pause } from "../../../core/wait.ts";
import { compareLooks } from "../../device/diagnostics/health-changes.ts";
import type { RequestContext } from "../request.ts";

export const DEFAULT_LOOK_GAP_MS = 1000;
const LONGEST_GAP_MS = 3_600_000;

/**
 * Looks at the audio's health twice, `interval` milliseconds apart, and gives the second look with what rose
 * in between. Other jobs run during the pause.
 */
export async function health(
  { run, signal }: RequestContext,
  { interval = DEFAULT_LOOK_GAP_MS }: { interval?: number | undefined } = {},
) {
  if (!(typeof interval === "number" && interval >= 0 && interval <= LONGEST_GAP_MS))
    throw new Failure("invalid", "The interval between the two looks must be from 0 to an hour.");
  const before = await run("health", undefined);
  await pause(interval, signal);
  return { ts: new Date().toISOString(), ...compareLooks(before, await run("health", undefined)) };
}
