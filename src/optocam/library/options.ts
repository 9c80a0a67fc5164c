// Checks a caller's options, and fills in the rest from the environment, the settings file and the defaults.
import { Failure } from "../../core/failure.ts";
import { settingsOf } from "../../core/settings.ts";
import { defaultFolder } from "../local/folders.ts";
import { DEFAULTS, RANGES } from "./defaults.ts";
import type { CommonOptions } from "./types.ts";

/** Node fires a timer at once if it is set for longer than this. */
const TIMER = [0, 2 ** 31 - 1] as const;
const ANY = [0, Number.MAX_SAFE_INTEGER] as const;
const NUMBERS = {
  ...RANGES,
  ...{ maxTime: TIMER, rescan: TIMER, settle: ANY, minIdle: ANY, retryDelay: ANY },
  ...{ warnAfter: ANY, bwlimit: ANY, cacheTtl: ANY, cacheSize: ANY },
};

function check(options: Record<string, unknown>): void {
  const refuse = (name: string, wanted: string) => {
    throw new Failure("invalid", `The option ${name} must be ${wanted}.`);
  };
  for (const [name, [min, max]] of Object.entries(NUMBERS)) {
    const value = options[name] ?? min;
    const isCount = name in RANGES;
    if (typeof value !== "number" || !(value >= min && value <= max) || (isCount && value % 1 !== 0))
      refuse(name, `a ${isCount ? "whole " : ""}number from ${min} to ${max}`);
  }
  for (const name of ["stream", "group"]) if (options[name] === "") refuse(name, "a name");
  for (const name of ["include", "exclude"])
    if (!Array.isArray(options[name] ?? [])) refuse(name, "an array");
  if (!["fast", "slow"].includes(String(options.lane ?? "fast"))) refuse("lane", '"fast" or "slow"');
}

export function storeOf({ to = settingsOf("optocam").OPTOCAM_TO }: { to?: string | undefined }): string {
  if (to) return to;
  throw new Failure("invalid", "No store was named.", {
    hint: "Give --to, or set OPTOCAM_TO in ~/.config/optocam/env.",
  });
}

export const sourceOf = ({ from }: { from?: string | undefined }) =>
  from ?? settingsOf("optocam").OPTOCAM_FROM;

/** What `enqueue` and the workers must agree on, whether they run as commands or in another program. */
export function commonSettings(options: CommonOptions) {
  check(options);
  const env = settingsOf("optocam");
  const patterns = (text: string | undefined) => text?.split(",").map((pattern) => pattern.trim()) ?? [];
  return {
    folder: options.folder ?? defaultFolder(),
    redis: options.redis ?? env.OPTOCAM_REDIS,
    stream: options.stream ?? env.OPTOCAM_STREAM ?? DEFAULTS.stream,
    group: options.group ?? env.OPTOCAM_GROUP ?? DEFAULTS.group,
    camera: options.camera ?? env.OPTOCAM_CAMERA,
    include: options.include ?? patterns(env.OPTOCAM_INCLUDE),
    exclude: options.exclude ?? patterns(env.OPTOCAM_EXCLUDE),
    maxBacklog: options.maxBacklog ?? DEFAULTS.maxBacklog,
    settleMs: options.settle ?? DEFAULTS.settle,
    log: logOf(options),
  };
}

function logOf({ onEvent, trace }: CommonOptions): NonNullable<CommonOptions["onEvent"]> {
  return (level, event, fields = {}) => {
    if (trace || level !== "step") onEvent?.(level, event, fields);
  };
}
