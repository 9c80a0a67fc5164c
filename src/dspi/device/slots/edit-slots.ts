// Saving, renaming and deleting slots.
import { Failure } from "../../../core/failure.ts";
import { NAME_SIZE } from "../../protocol/chips.ts";
import { WRITES } from "../../protocol/commands/operations.ts";
import { PARAMETERS } from "../../protocol/settings/parameters.ts";
import type { Device } from "../device.ts";
import { isSame, readBulk, settingsIn } from "../settings/live-state.ts";
import { followSave, type UndoLog } from "../settings/undo-log.ts";
import { StateLost } from "../settings/writer.ts";
import {
  type Directory,
  findOccupied,
  findSlot,
  readDirectory,
  readSlotName,
  type Slot,
  type SlotSelector,
} from "./directory.ts";
import { writeFlash } from "./flash.ts";
import { readBoot, storeMasterVolume, writeStartup } from "./startup.ts";

/** `true` agrees to anything. A slot agrees only to the loss of that one, as it was when the person was asked. */
export type Consent = boolean | Slot | undefined;

function requireConsent(consent: Consent, slot: Slot, verb: string): void {
  if (consent === true || (consent && consent.slot === slot.slot && consent.name === slot.name)) return;
  throw new Failure("invalid", `This ${verb} slot ${slot.slot}${slot.name && ` (${slot.name})`} for good.`, {
    hint: "Add --yes to go ahead.",
    fields: { reason: "needs_consent", target: slot },
  });
}

const inSlot = (slot: number) => ({ what: `slot ${slot}`, index: slot - 1 });

async function checkName(device: Device, directory: Directory, slot: number, name: string): Promise<void> {
  const refuse = (problem: string) => new Failure("invalid", problem, { hint: "Choose another name." });
  if (!name || /\p{Cc}/u.test(name))
    throw refuse("A slot's name cannot be empty or hold control characters.");
  if (/^\d+$/.test(name)) throw refuse(`"${name}" would be taken for a slot's number.`);
  if (Buffer.byteLength(name) >= NAME_SIZE)
    throw refuse(`A slot's name has room for ${NAME_SIZE - 1} bytes.`);
  const occupied = directory.occupied.map((isOccupied, index) => isOccupied && index !== slot - 1);
  const other = await findOccupied(device, { ...directory, occupied }, name);
  if (other) throw refuse(`Slot ${other.slot} is called "${other.name}" already.`);
}

async function writeName(device: Device, { slot, name: old }: Slot, name: string): Promise<void> {
  if (name === old) return;
  const isDone = async () => (await readSlotName(device, slot - 1)) === name;
  await writeFlash(device, {
    ...inSlot(slot),
    operation: WRITES.nameSlot,
    payload: Buffer.from(name),
    isDone,
  });
}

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
async function watchSettings(device: Device): Promise<() => Promise<boolean>> {
  const { chip } = await device.platform();
  const read = async () =>
    settingsIn(await readBulk(device), chip).filter(({ parameter }) => parameter !== PARAMETERS.volume);
  const before = await read();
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

export interface Save {
  /** The active slot, if left out. */
  selector?: SlotSelector | undefined;
  name?: string | undefined;
  consent?: Consent;
}

/** Saves the live state so that it outlasts a power cut, and tells what the device will start with. */
export async function saveSlot(device: Device, save: Save, undoLog?: UndoLog) {
  const directory = await readDirectory(device);
  const { target, newName } = await slotToSaveIn(device, directory, save.selector ?? directory.active + 1);
  const { slot, occupied } = target;
  const name = (save.name ?? newName)?.trim();
  if (name !== undefined) await checkName(device, directory, slot, name);
  if (occupied) requireConsent(save.consent, target, "overwrites");
  const isDone = async () => {
    const now = await readDirectory(device);
    return now.active === slot - 1 && now.occupied[slot - 1] === true;
  };
  const isVisible = !occupied || directory.active !== slot - 1;
  const hasChanged = await watchSettings(device);
  let isResend = false;
  const beforeSending = async () => {
    if (isResend && (await hasChanged())) throw new StateLost("the state to be saved");
    isResend = true;
  };
  await writeFlash(device, {
    ...inSlot(slot),
    operation: WRITES.saveSlot,
    isDone: isVisible ? isDone : undefined,
    beforeSending,
  });
  if (!directory.masterVolumeInPresets) await storeMasterVolume(device);
  if (!directory.wiringInPresets)
    await writeFlash(device, { what: "the wiring", operation: WRITES.storeWiring, beforeSending });
  if (await hasChanged()) {
    throw new Failure(
      "uncertain",
      `The device restarted during the save, or another controller changed it, so slot ${slot} may hold other settings.`,
      {
        hint: `'dspi apply ${slot}' and 'dspi get' show what it holds.`,
        fields: { reason: "state_lost" },
      },
    );
  }
  followSave(undoLog, directory.active + 1, slot);
  await writeName(device, target, name ?? target.name);
  const { startup } = directory;
  if (startup !== "last" && startup !== slot && !directory.occupied[startup - 1])
    await writeStartup(device, directory, slot);
  return {
    slot,
    name: name ?? target.name,
    overwrote: occupied,
    confirmation: isVisible && directory.wiringInPresets ? ("read_back" as const) : ("acknowledged" as const),
    ...(await readBoot(device)),
  };
}

export async function renameSlot(device: Device, input: { selector: SlotSelector; name: string }) {
  const directory = await readDirectory(device);
  const target = await findSlot(device, directory, input.selector);
  const name = input.name.trim();
  await checkName(device, directory, target.slot, name);
  await writeName(device, target, name);
  return { slot: target.slot, name, previous_name: target.name };
}

export async function deleteSlot(device: Device, input: { selector: SlotSelector; consent?: Consent }) {
  const directory = await readDirectory(device);
  const target = await findSlot(device, directory, input.selector);
  const { slot, name, occupied } = target;
  if (!occupied && !name) throw new Failure("invalid", `Slot ${slot} is empty already.`);
  if (directory.active === slot - 1) {
    throw new Failure(
      "invalid",
      `Slot ${slot} is active. Deleting it would remove all EQ and crossovers at once.`,
      {
        hint: "Apply another slot first, or save the live state to another.",
      },
    );
  }
  if (occupied && directory.startup === slot) {
    throw new Failure(
      "invalid",
      `Slot ${slot} is the start-up slot. Without it the device would start with no EQ and no crossovers.`,
      { hint: "Choose another first: dspi startup SLOT" },
    );
  }
  requireConsent(input.consent, target, "deletes");
  const isDone = async () =>
    !(await readDirectory(device)).occupied[slot - 1] && !(await readSlotName(device, slot - 1));
  await writeFlash(device, { ...inSlot(slot), operation: WRITES.deleteSlot, isDone });
  return { slot, name };
}
