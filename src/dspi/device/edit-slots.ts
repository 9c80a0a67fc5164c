// Saving, renaming and deleting slots. Each writes flash, so each is read back before it is ever repeated.

import { setTimeout as delay } from "node:timers/promises";
import { uptimeMs } from "../../cli/clock.ts";
import { Failure } from "../../cli/outcome.ts";
import { NoReply } from "../link/link.ts";
import { MAX_ATTEMPTS } from "../link/session.ts";
import { NAME_SIZE } from "../protocol/chips.ts";
import { type Operation, WRITES } from "../protocol/operations.ts";
import type { Device } from "./device.ts";
import { sendSlotCommand } from "./load-slot.ts";
import {
  type Directory,
  findOccupied,
  findSlot,
  readDirectory,
  readSlotName,
  type Slot,
  type SlotSelector,
} from "./slots.ts";
import { followSave, type UndoLog } from "./undo.ts";

/** The fade, the longest hold of a DAC mute pin, and three sectors of flash. */
const LONGEST_WRITE_MS = 1000;
const POLL_MS = 25;

/** `true` agrees to anything. A slot agrees only to the loss of that one, as it was when the person was asked. */
export type Consent = boolean | Slot | undefined;

function requireConsent(consent: Consent, slot: Slot, verb: string): void {
  if (consent === true || (consent && consent.slot === slot.slot && consent.name === slot.name)) return;
  throw new Failure("invalid", `This ${verb} slot ${slot.slot}${slot.name && ` (${slot.name})`} for good.`, {
    hint: "Add --yes to go ahead.",
    fields: { reason: "needs_consent", target: slot },
  });
}

interface Edit {
  operation: Operation;
  payload?: Buffer;
  /** Left out where nothing that can be read would show the change. */
  isDone?: (() => Promise<boolean>) | undefined;
}

async function edit(device: Device, slot: number, { operation, payload, isDone }: Edit): Promise<void> {
  const { session } = device;
  const changedBefore = session.mayHaveChanged;
  for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
    const isAcknowledged = await sendSlotCommand(device, operation, slot - 1, payload);
    if (!isDone) {
      if (!isAcknowledged) continue;
      // On a UART the reply follows the flash write. On USB it does not wait.
      if (session.link.kind === "usb") await delay(LONGEST_WRITE_MS);
      await readDirectory(device);
      return;
    }
    for (const deadline = uptimeMs() + LONGEST_WRITE_MS; ; await delay(POLL_MS)) {
      const isLastLook = uptimeMs() > deadline;
      if (await isDone()) return;
      if (isLastLook) break;
    }
    session.mayHaveChanged = changedBefore;
    if (isAcknowledged) {
      throw new Failure("failed", `The device acknowledged the change to slot ${slot} but did not make it.`, {
        hint: "'dspi presets' shows the slots as they are now.",
      });
    }
  }
  throw new NoReply(session.link);
}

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
  await edit(device, slot, { operation: WRITES.nameSlot, payload: Buffer.from(name), isDone });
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

export interface Save {
  /** The active slot, if left out. */
  selector?: SlotSelector | undefined;
  name?: string | undefined;
  consent?: Consent;
}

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
  await edit(device, slot, { operation: WRITES.saveSlot, isDone: isVisible ? isDone : undefined });
  followSave(undoLog, directory.active + 1, slot);
  await writeName(device, target, name ?? target.name);
  return { slot, name: name ?? target.name, overwrote: occupied };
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
  requireConsent(input.consent, target, "deletes");
  const isDone = async () =>
    !(await readDirectory(device)).occupied[slot - 1] && !(await readSlotName(device, slot - 1));
  await edit(device, slot, { operation: WRITES.deleteSlot, isDone });
  return { slot, name };
}
