// Saving the live state so that it outlasts a power cut.
import { Failure } from "../../../core/failure.ts";
import { WRITES } from "../../protocol/commands/operations.ts";
import { PARAMETERS } from "../../protocol/settings/parameters.ts";
import type { Device } from "../device.ts";
import { isSame, readBulk, settingsIn } from "../settings/live-state.ts";
import { followSave, type UndoLog } from "../settings/undo-log.ts";
import { StateLost } from "../settings/writer.ts";
import { type Directory, findSlot, readDirectory, type Slot, type SlotSelector } from "./directory.ts";
import { type Consent, checkName, inSlot, requireConsent, writeName } from "./edit-slots.ts";
import { writeFlash } from "./flash.ts";
import { isActive } from "./load-slot.ts";
import { readBoot, storeMasterVolume, writeStartup } from "./startup.ts";

/** A name that no slot has yet takes the first empty one. */
async function slotToSaveIn(device: Device, directory: Directory, selector: SlotSelector) {
  try {
    return { target: await findSlot(device, directory, selector) };
  } catch (error) {
    if (!(error instanceof Failure) || error.reason !== "not_found") throw error;
    const empty = directory.occupied.indexOf(false);
    if (empty >= 0)
      return { target: await findSlot(device, directory, empty + 1), newName: String(selector) };
    throw new Failure("invalid", "Every slot holds a preset.", {
      hint: "Name one to overwrite, as in 'dspi save 3 NAME', or delete one.",
    });
  }
}

/**
 * A device that has restarted would save its start-up state over the slot. This reads the live settings, and gives
 * a function that tells whether they have changed since. The volume is left out, as a computer may move it.
 */
async function watchSettings(device: Device, directory: Directory): Promise<() => Promise<boolean>> {
  const { chip } = await device.platform();
  const read = async () =>
    settingsIn(await readBulk(device), chip).filter(({ parameter }) => parameter !== PARAMETERS.volume);
  const before = await read();
  if (!(await isActive(device, directory.active))) throw new StateLost(`slot ${directory.active + 1}`);
  if (device.session.lostReplies > 0) {
    throw new Failure(
      "timeout",
      "The device missed a request, so it may have restarted. Nothing was saved.",
      {
        hint: "A restart loses all that was not saved. Check the settings with 'dspi get', then save again.",
      },
    );
  }
  return async () => (await read()).some((entry, at) => !isSame(entry, before[at] ?? entry));
}

/** A save over the active slot changes nothing that can be read. */
const canBeReadBack = ({ active }: Directory, { slot, occupied }: Slot) => !occupied || active !== slot - 1;

export async function sendSave(
  device: Device,
  directory: Directory,
  target: Slot,
  beforeSending: () => Promise<void>,
) {
  const isSaved = async () => {
    const now = await readDirectory(device);
    return now.active === target.slot - 1 && now.occupied[target.slot - 1] === true;
  };
  const isDone = canBeReadBack(directory, target) ? isSaved : undefined;
  await writeFlash(device, { ...inSlot(target.slot), operation: WRITES.saveSlot, isDone, beforeSending });
}

/** Writes the slot, and all else that the device needs to start up as it is now. */
async function writeSlot(
  device: Device,
  directory: Directory,
  target: Slot,
  hasChanged: () => Promise<boolean>,
) {
  const { slot } = target;
  const beforeSending = async () => {
    if (device.session.lostReplies > 0 && (await hasChanged())) throw new StateLost("the state to be saved");
  };
  await sendSave(device, directory, target, beforeSending);
  if (!directory.masterVolumeInPresets) await storeMasterVolume(device);
  if (!directory.wiringInPresets)
    await writeFlash(device, { what: "the wiring", operation: WRITES.storeWiring, beforeSending });
  const { startup } = directory;
  if (startup !== "last" && startup !== slot && !directory.occupied[startup - 1])
    await writeStartup(device, directory, slot);
}

export interface Save {
  /** The active slot, if left out. */
  selector?: SlotSelector | undefined;
  name?: string | undefined;
  consent?: Consent;
}

/** Gives what the device will start with, too. */
export async function saveSlot(device: Device, save: Save, undoLog?: UndoLog) {
  const directory = await readDirectory(device);
  const { target, newName } = await slotToSaveIn(device, directory, save.selector ?? directory.active + 1);
  const { slot, occupied } = target;
  const name = (save.name ?? newName)?.trim();
  if (name !== undefined) await checkName(device, directory, slot, name);
  if (occupied) requireConsent(save.consent, target, "overwrites");

  const hasChanged = await watchSettings(device, directory);
  const restarted = new Failure(
    "uncertain",
    `The device restarted during the save, or another controller changed it. It no longer plays what was to be saved, and slot ${slot} may or may not hold that.`,
    {
      hint: `'dspi presets' shows whether slot ${slot} is saved. 'dspi apply ${slot}' loads it: check it before you play anything.`,
      fields: { reason: "state_lost" },
    },
  );
  try {
    await writeSlot(device, directory, target, hasChanged);
    await writeName(device, target, name ?? target.name);
  } catch (error) {
    throw error instanceof Failure && error.outcome === "failed" && (await hasChanged()) ? restarted : error;
  }
  const boot = await readBoot(device);
  if ((await hasChanged()) || !(await isActive(device, slot - 1))) throw restarted;
  followSave(undoLog, directory.active + 1, slot);
  const isReadBack = canBeReadBack(directory, target) && directory.wiringInPresets;
  return {
    slot,
    name: name ?? target.name,
    overwrote: occupied,
    confirmation: isReadBack ? ("read_back" as const) : ("acknowledged" as const),
    ...boot,
  };
}
