import { Failure } from "../../core/failure.ts";
import type { RunJob } from "../owner/jobs.ts";
import { listPresetFiles } from "./folder.ts";
import { locateFile, slotSelector } from "./locate.ts";
import type { PresetOptions } from "./options.ts";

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

/** A slot goes out as one job and loads none of the file readers. */
async function withPreset<Result>(
  run: RunJob,
  typed: string,
  options: PresetOptions,
  dryRun: boolean,
  onSlot: () => Promise<Result>,
) {
  try {
    const file = locateFile(typed, options);
    if (file) return await (await import("./apply-file.ts")).applyFile(run, file, { ...options, dryRun });
    return { ...(await onSlot()), source: "slot" as const };
  } catch (error) {
    throw withFolderNames(error, options);
  }
}

/** Applies a preset by the name that a person typed. Gives the fields of `apply`'s JSON. */
export const applyPreset = (run: RunJob, typed: string, options: PresetOptions = {}) =>
  withPreset(run, typed, options, false, () =>
    run("applySlot", { selector: slotSelector(typed), volumes: options.volumes }),
  );

/** What `applyPreset` would do. A slot's contents cannot be read without loading it, so it is only found. */
export const previewPreset = (run: RunJob, typed: string, options: PresetOptions = {}) =>
  withPreset(run, typed, options, true, async () => {
    const { slot, name } = await run("findSlot", { selector: slotSelector(typed) });
    return { preset: name || String(slot), slot, attempts: 0 };
  });
