// Applying a preset file: it is read and checked here, and the owner makes the change in one job.
import { Failure } from "../../core/failure.ts";
import type { RunJob } from "../owner/jobs.ts";
import { chipNamed } from "../protocol/chips.ts";
import { USUAL_SAMPLE_RATE } from "../protocol/filters/response.ts";
import { FASTEST_SAMPLE_RATE } from "../protocol/settings/limits.ts";
import { readableChanges } from "../settings/readable.ts";
import type { FoundFile } from "./locate.ts";
import { confinementOf } from "./locate.ts";
import { notesOn } from "./notes.ts";
import type { PresetOptions } from "./options.ts";
import { bankProblems, OPTIONAL_PARTS, type Preset, requestsFor } from "./preset.ts";
import { readPreset } from "./read-preset.ts";

const PROBLEMS_SHOWN = 3;

function refuseUnfit(preset: Preset): void {
  // The owner checks frequencies against the rate that the device runs at.
  const problems = [...new Set(preset.banks.flatMap((bank) => bankProblems(bank, FASTEST_SAMPLE_RATE)))];
  if (problems.length === 0) return;
  const more = problems.length > PROBLEMS_SHOWN ? `; and ${problems.length - PROBLEMS_SHOWN} more` : "";
  throw new Failure("invalid", `${problems.slice(0, PROBLEMS_SHOWN).join("; ")}${more}.`, {
    hint: "--fit makes the nearest setting that the device can hold, and states the error.",
    fields: { problems },
  });
}

async function fitted(run: RunJob, preset: Preset) {
  const [{ fitPreset }, status] = await Promise.all([import("../eq/fit.ts"), run("status", undefined)]);
  return fitPreset(preset, status.sample_rate || USUAL_SAMPLE_RATE, chipNamed(status.chip));
}

export async function applyFile(run: RunJob, file: FoundFile, options: PresetOptions & { dryRun?: boolean }) {
  const confinedTo = confinementOf(options);
  const read = await readPreset(file.path, {
    channel: options.channel,
    confinedTo,
    signal: options.signal,
  });
  const { preset, errors } = options.fit ? await fitted(run, read) : { preset: read, errors: undefined };
  refuseUnfit(preset);
  const optional = OPTIONAL_PARTS.filter(([part]) => preset[part].length > 0);
  const requests = [
    ...preset.settings,
    ...preset.banks.flatMap(requestsFor),
    ...optional.flatMap(([part, option]) => (options[option] ? preset[part] : [])),
  ];
  const change = {
    requests,
    label: `apply ${file.name}`,
    unlessSlot: file.unlessSlot,
    keepsHighPasses: !preset.namesChannels,
    fromChip: preset.chip,
    fit: options.fit,
  };
  const changed = await run(options.dryRun ? "compareSettings" : "changeSettings", change);
  const { changes, attempts, lacking, channels, adjustments } = changed;
  return {
    preset: file.name,
    source: "file" as const,
    file: file.path,
    format: preset.format,
    channels,
    changes: readableChanges(changes),
    attempts,
    saved: false,
    not_applied: [
      ...optional
        .filter(([, option]) => !options[option])
        .map(([part, option]) => ({ part, reason: `add --${option} to apply` })),
      ...preset.notApplied.map((part) => ({ part, reason: "this program cannot set it" })),
      ...lacking.map((part) => ({ part, reason: "this device lacks it" })),
    ],
    notes: notesOn(preset, changed),
    ...(errors && {
      max_error_db: Math.max(0, ...errors.map(({ error_db }) => error_db)),
      fitted: errors,
      lowered: adjustments,
    }),
  };
}

export type FileApplied = Awaited<ReturnType<typeof applyFile>>;
