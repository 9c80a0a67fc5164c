import { accessSync, constants, existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { errorCode } from "../../../core/errno.ts";
import { Failure, messageOf } from "../../../core/failure.ts";
import type { DeviceStatus } from "../../device/diagnostics/status.ts";
import {
  BACKUP_FORMAT,
  type BackupDescription,
  DEVICE_FILE,
  readDescription,
  slotFileName,
} from "../../presets/backup-folder.ts";
import { documentOf } from "../../presets/formats/write-document.ts";
import { nameArgument } from "../arguments.ts";
import type { RequestContext } from "../request.ts";
import { saveFile } from "../save-file.ts";

const saveJson = (path: string, value: object) => saveFile(path, `${JSON.stringify(value, null, 2)}\n`);

/** Checked before the device is touched. Gives the slot files of a backup that is there already. */
function prepareFolder(folder: string, yes: boolean | undefined): string[] {
  try {
    mkdirSync(folder, { recursive: true });
    accessSync(folder, constants.W_OK);
  } catch (error) {
    throw new Failure("invalid", `Cannot write to ${folder} (${errorCode(error) ?? messageOf(error)}).`, {
      hint: "Give a folder in which you may write.",
    });
  }
  if (!yes && readdirSync(folder).some((name) => name === DEVICE_FILE || /^\d\d.*\.dspipreset$/.test(name))) {
    throw new Failure("invalid", `This overwrites the backup in ${folder}.`, {
      hint: "Add --yes to go ahead, or give a new folder.",
      fields: { reason: "needs_consent" },
    });
  }
  return existsSync(join(folder, DEVICE_FILE)) ? readDescription(folder).slots.map(({ file }) => file) : [];
}

/** After an earlier cut, the edits are only in that run's file, so it must not be replaced. */
function newUnsavedFile(folder: string, number = 1): string {
  const file = join(folder, `unsaved${number > 1 ? `-${number}` : ""}.dspipreset`);
  return existsSync(file) ? newUnsavedFile(folder, number + 1) : file;
}

/** A backup that is cut short may not have put the unsaved edits back, so they are kept in a file. */
async function keepUnsaved(error: unknown, folder: string): Promise<never> {
  const { live, ...fields } = Failure.from(error).fields as { live?: { status: DeviceStatus; bulk: string } };
  if (!(error instanceof Failure) || !live) throw error;
  const file = newUnsavedFile(folder);
  await saveJson(
    file,
    documentOf({ ...live.status, bulk: live.bulk, masterVolumeInPresets: false }, live.status, "unsaved"),
  );
  throw new Failure(error.outcome, `${error.message} What was playing before is in ${file}.`, {
    hint: `To get it back: dspi apply ${live.status.active}, which lifts the mute, and then dspi apply ${file}`,
    fields,
  });
}

/** Writes every slot to `folder` as a .dspipreset, with the names, the start-up slot and the device's own settings. */
export async function backup(
  { run }: RequestContext,
  path: string,
  { yes }: { yes?: boolean | undefined } = {},
) {
  const folder = nameArgument(path, "the folder");
  const earlierFiles = prepareFolder(folder, yes);
  const { status, boot, deviceWide, masterVolumeInPresets, activeNow, hasUnsavedEdits, ...read } = await run(
    "backUp",
    undefined,
  ).catch((error) => keepUnsaved(error, folder));
  if (earlierFiles.length > 0 && !read.slots.some(({ occupied }) => occupied))
    throw new Failure("invalid", `The device has no saved slot, so the backup in ${folder} is kept.`, {
      hint: `To put it on the device: dspi restore ${folder}`,
    });
  const slots: BackupDescription["slots"] = [];
  for (const { slot, name, bulk } of read.slots) {
    if (!bulk) continue;
    slots.push({ slot, name, file: slotFileName(slot, name) });
    await saveJson(
      join(folder, slotFileName(slot, name)),
      documentOf({ active: slot, masterVolumeInPresets, bulk }, status, name),
    );
  }
  const { chip, firmware, serial, active } = status;
  await saveJson(join(folder, DEVICE_FILE), {
    format: BACKUP_FORMAT,
    chip,
    firmware,
    serial,
    active,
    startup: boot.startup,
    stored_master_volume_db: boot.startup_master_volume_db,
    device: deviceWide,
    slots,
  });
  const damaged = read.slots.filter(({ occupied, bulk }) => occupied && !bulk).map(({ slot }) => slot);
  // An earlier copy of a slot that is now damaged is all that is left of it.
  const isStale = (file: string) =>
    !slots.some((slot) => slot.file === file) && !damaged.includes(Number.parseInt(file, 10));
  for (const file of earlierFiles.filter(isStale)) rmSync(join(folder, file), { force: true });

  const notes = [
    activeNow !== active &&
      `The settings are as they were, but slot ${activeNow} is now the active one, since slot ${active} cannot be loaded.`,
    hasUnsavedEdits &&
      "What plays now is not saved in a slot, so it is not in the backup. 'dspi export FILE' keeps it.",
    read.isLeftMuted &&
      "An earlier command was cut short and left the device muted. 'dspi apply SLOT' lifts the mute.",
  ].filter((note) => note !== false);
  const result = { folder, slots, startup: boot.startup, notes };
  if (damaged.length === 0) return result;
  throw new Failure(
    "failed",
    `The device would not load slot ${damaged.join(" or ")}. The others are in ${folder}.`,
    {
      hint: "The slot may be damaged: save it again, or restore an earlier backup.",
      fields: { ...result, damaged },
    },
  );
}
