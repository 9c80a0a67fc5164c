import { Failure } from "../../cli/outcome.ts";
import type { RunJob } from "../owner/jobs.ts";
import { listPresetFiles } from "./folder.ts";

export interface PresetOptions {
  /** The presets folder. */
  presets?: string | undefined;
  /** Where a file that names no channel goes, such as `1,2` or `output.3`. */
  channel?: string | undefined;
  fit?: boolean | undefined;
  /** The name is never a path, and no file outside the presets folder is read. */
  namesOnly?: boolean | undefined;
}

/** Adds the folder's presets to a failure that lists the device's. */
function withFolderNames(error: unknown, options: PresetOptions): unknown {
  if (!(error instanceof Failure) || error.reason !== "not_found") return error;
  const files = listPresetFiles(options.presets).map(({ name }) => name);
  if (files.length === 0) return error;
  const { available = [] } = error.fields as { available?: string[] };
  return new Failure("invalid", `${error.message} The presets folder has: ${files.join(", ")}.`, {
    hint: error.hint,
    fields: { ...error.fields, available: [...available, ...files] },
  });
}

/** Applies a preset by the name that a person typed. Gives the fields of `apply`'s JSON. */
export async function applyPreset(run: RunJob, typed: string, options: PresetOptions = {}) {
  const name = typed.replace(/^slot:/i, "");
  const selector = /^\d+$/.test(name) ? Number(name) : name;
  try {
    return { ...(await run("applySlot", { selector })), source: "slot" as const };
  } catch (error) {
    throw withFolderNames(error, options);
  }
}
