// Renaming and deleting slots.
import { Failure } from "../../../core/failure.ts";
import { NAME_SIZE, slotLabel } from "../../protocol/chips.ts";
import { WRITES } from "../../protocol/commands/operations.ts";
import { needsConsent } from "../consent.ts";
import type { Device } from "../device.ts";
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

/** `true` agrees to anything. A slot agrees only to the loss of that one, as it was when the person was asked. */
export type Consent = boolean | Slot | undefined;

export function requireConsent(consent: Consent, slot: Slot, verb: string): void {
  if (consent === true || (consent && consent.slot === slot.slot && consent.name === slot.name)) return;
  throw needsConsent(`This ${verb} ${slotLabel(slot.slot, slot.name)} for good.`, { target: slot });
}

export const inSlot = (slot: number) => ({ what: `slot ${slot}`, index: slot - 1 });

export async function checkName(
  device: Device,
  directory: Directory,
  slot: number,
  name: string,
): Promise<void> {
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

export async function writeName(device: Device, { slot, name: old }: Slot, name: string): Promise<void> {
  if (name === old) return;
  const isDone = async () => (await readSlotName(device, slot - 1)) === name;
  await writeFlash(device, {
    ...inSlot(slot),
    operation: WRITES.nameSlot,
    payload: Buffer.from(name || "\0"),
    isDone,
  });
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
