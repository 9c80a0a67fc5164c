import { join } from "node:path";
import { Failure } from "../../../core/failure.ts";
import type { Change } from "../../device/settings/change.ts";
import { type BackupDescription, readDescription } from "../../presets/backup-folder.ts";
import { requestsFor } from "../../presets/preset.ts";
import { readPreset } from "../../presets/read-preset.ts";
import { PARAMETERS } from "../../protocol/settings/parameters.ts";
import { DAC_MUTE } from "../../protocol/settings/wiring.ts";
import { nameArgument } from "../arguments.ts";
import type { RequestContext } from "../request.ts";

/** All that the slot holds. Pins are left out for the other chip, whose boards are wired differently. */
async function changeIn(
  folder: string,
  file: string,
  backup: BackupDescription,
  chip: string,
): Promise<Change> {
  const preset = await readPreset(join(folder, file), { confinedTo: folder });
  const hasMasterVolume = backup.device.master_volume_persistence === "preset";
  const requests = [
    ...preset.settings,
    ...preset.banks.flatMap(requestsFor),
    ...preset.limiters,
    ...preset.volumes.filter(({ setting }) => hasMasterVolume || setting !== PARAMETERS.masterVolume.name),
    ...preset.wiring.filter(({ setting }) => chip === backup.chip && setting !== DAC_MUTE.name),
  ];
  // Ten slots must fit in one message to the owner, so a request's place is only its setting's name.
  return {
    label: `restore ${file}`,
    fromChip: preset.chip,
    requests: requests.map((request) => ({ ...request, where: request.setting })),
  };
}

/** Writes the slots of a backup that differ, and its names, start-up slot and device-wide settings. */
export async function restore(
  { run }: RequestContext,
  path: string,
  { yes }: { yes?: boolean | undefined } = {},
) {
  const folder = nameArgument(path, "the folder");
  const backup = readDescription(folder);
  const { chip } = await run("status", undefined);
  const slots = await Promise.all(
    backup.slots.map(async ({ slot, name, file }) => ({
      slot,
      name,
      change: await changeIn(folder, file, backup, chip),
    })),
  );
  const { lacking, ...restored } = await run("restoreBackup", {
    slots,
    active: backup.active,
    startup: backup.startup,
    storedMasterVolume: backup.stored_master_volume_db,
    deviceWide: backup.device,
    consent: Boolean(yes),
  });
  const missing = [...new Set([...lacking, ...restored.slots.flatMap((slot) => slot.lacking ?? [])])];
  const warnings = [
    restored.startup !== backup.startup &&
      `The device starts with ${restored.startup === "last" ? "the slot used last" : `slot ${restored.startup}`}, since it lacks the backup's start-up slot.`,
    restored.muted &&
      `The device is muted, on slot ${restored.active}. Once a preset that suits the speakers is live: dspi set mute off`,
  ].filter((note) => note !== false);
  const notes = [
    chip !== backup.chip &&
      `The backup is of an ${backup.chip}, so this board's pins and clocks are left as they were.`,
    missing.length > 0 && `Not restored, since this device lacks them: ${missing.join(", ")}.`,
    ...warnings,
  ].filter((note) => note !== false);
  const result = { folder, ...restored, notes };
  const refused = restored.slots.find(({ state }) => state === "refused");
  if (!refused) return result;
  throw new Failure(
    "failed",
    `This device cannot hold slot ${refused.slot}: ${refused.problem} The others are restored.`,
    {
      hint: [
        `Apply its file in ${folder} with --fit, and then 'dspi save ${refused.slot}'.`,
        ...warnings,
      ].join(" "),
      fields: result,
    },
  );
}
