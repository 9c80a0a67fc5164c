import { Failure } from "../../../core/failure.ts";
import type { SettingRequest } from "../../device/settings/requests.ts";
import { notesOnSet } from "../../presets/notes.ts";
import { assignedNames, parseAssignments } from "../../settings/assignments.ts";
import {
  isSettingOfNamedChannel,
  type NamedChannel,
  targetsWithNames,
} from "../../settings/channel-names.ts";
import { type Readable, readableChanges } from "../../settings/readable.ts";
import { channelsIf } from "../channels.ts";
import type { RequestContext } from "../request.ts";

/** Values by setting name: as `get` gives them, or as text that `dspi set` takes, such as `peak 1kHz -3dB`. */
export type SettingValues = Record<string, Readable>;

export interface DryRunOption {
  /** Report what would change, and change nothing. */
  dryRun?: boolean | undefined;
}

const LONGEST_LABEL = 200;

/** A value as it would be typed after its name. */
function typedValue(name: string, value: Readable): string {
  if (["string", "number", "boolean"].includes(typeof value)) return String(value);
  if (Array.isArray(value)) return value.join(",") || "none";
  const fields = Object.entries(value ?? {});
  if (fields.length > 0) return fields.map(([field, part]) => `${field}=${typedValue(name, part)}`).join(" ");
  throw new Failure("invalid", `Give a value for ${name}.`);
}

/** Each pair is parsed alone, so that a misspelt name cannot pass for the rest of the value before it. */
function parseValues(
  values: SettingValues,
  channels: NamedChannel[],
): { requests: SettingRequest[]; words: string[] } {
  const pairs = Object.entries(values).map(([name, value]) => {
    // Throws for an unknown name, including one with an `=`, which would be read as a name and a value.
    targetsWithNames(name, channels);
    return [name, typedValue(name, value)];
  });
  return { requests: pairs.flatMap((pair) => parseAssignments(pair, channels)), words: pairs.flat() };
}

/** Changes settings in one transaction that is read back. An array holds the words that `dspi set` takes. */
export async function set(
  { run }: RequestContext,
  values: SettingValues | string[],
  { dryRun }: DryRunOption = {},
) {
  if (typeof values !== "object" || Object.keys(values ?? {}).length === 0)
    throw new Failure("invalid", "Name a setting to change.", { hint: "Such as: set({ volume: -12 })" });
  const names = Array.isArray(values) ? assignedNames(values.map(String)) : Object.keys(values);
  const channels = await channelsIf(names.some(isSettingOfNamedChannel), run);
  const { requests, words } = Array.isArray(values)
    ? { requests: parseAssignments(values.map(String), channels), words: values }
    : parseValues(values, channels);
  const label = `set ${words.join(" ")}`.slice(0, LONGEST_LABEL);
  const result = await run(dryRun ? "compareSettings" : "changeSettings", { requests, label });
  return {
    changes: readableChanges(result.changes),
    attempts: result.attempts,
    notes: notesOnSet(result),
    ...(dryRun && { dry_run: true }),
  };
}

/** Takes back the last file apply, `set` or `reset`. `force` does so even if those settings have been changed since. */
export async function undo(
  { run }: RequestContext,
  { dryRun, force }: DryRunOption & { force?: boolean | undefined } = {},
) {
  const { readings, ...result } = await run("undo", { dryRun, force });
  const notes = notesOnSet({ ...result, readings });
  return { ...result, changes: readableChanges(result.changes), notes, ...(dryRun && { dry_run: true }) };
}
