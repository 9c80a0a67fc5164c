// Reading the preset slots. A `slot` counts from 1, as people do; an `index` counts from 0, as the wire does.
import { Failure } from "../../../core/failure.ts";
import { NAME_SIZE, normalisedName, range, SLOT_COUNT } from "../../protocol/chips.ts";
import { READS } from "../../protocol/commands/operations.ts";
import { decodeName } from "../../protocol/frames.ts";
import type { Device } from "../device.ts";

/** The slot that the device starts with, or `last` for whichever was active. */
export type Startup = number | "last";

export interface Directory {
  active: number;
  occupied: boolean[];
  startup: Startup;
  /** Whether a preset holds the pins and clocks, rather than the device as a whole. */
  wiringInPresets: boolean;
  /** Whether a preset holds the master volume, rather than the device as a whole. */
  masterVolumeInPresets: boolean;
}

export interface Slot {
  slot: number;
  name: string;
  occupied: boolean;
}

/** A slot's number, or its name in any letter case. */
export type SlotSelector = number | string;

export async function readDirectory(device: Device): Promise<Directory> {
  const reply = await device.read(READS.directory);
  const occupied = range(SLOT_COUNT).map((index) => ((reply.readUInt16LE() >> index) & 1) === 1);
  return {
    active: reply.readUInt8(4),
    occupied,
    startup: reply[2] === 1 ? "last" : reply.readUInt8(3) + 1,
    wiringInPresets: reply[5] === 1,
    masterVolumeInPresets: reply[6] === 1,
  };
}

export const readSlotName = async (device: Device, index: number, length = NAME_SIZE) =>
  decodeName(await device.read(READS.slotName, index, length));

export async function readSlots(device: Device, { occupied }: Directory): Promise<Slot[]> {
  const slots: Slot[] = [];
  for (const [index, isOccupied] of occupied.entries()) {
    slots.push({ slot: index + 1, name: await readSlotName(device, index), occupied: isOccupied });
  }
  return slots;
}

export async function listSlots(
  device: Device,
): Promise<{ active: number; startup: Startup; slots: Slot[] }> {
  const directory = await readDirectory(device);
  return {
    active: directory.active + 1,
    startup: directory.startup,
    slots: await readSlots(device, directory),
  };
}

/** The lowest occupied slot of this name. Names are always read afresh, since another controller can rename. */
export async function findOccupied(
  device: Device,
  { occupied }: Directory,
  name: string,
): Promise<Slot | undefined> {
  const wanted = normalisedName(name);
  // Most names differ early, and reading only their start halves the wire time.
  const prefixLength = Math.min(NAME_SIZE, wanted.length + 1);
  for (const index of range(SLOT_COUNT).filter((candidate) => occupied[candidate])) {
    const start = await readSlotName(device, index, prefixLength);
    const isPlain = /^[!-~][ -~]*$/.test(start);
    if (isPlain && !wanted.startsWith(normalisedName(start))) continue;
    const whole = isPlain && start.length < prefixLength ? start : await readSlotName(device, index);
    if (normalisedName(whole) === wanted) return { slot: index + 1, name: whole, occupied: true };
  }
  return undefined;
}

/** Finds a slot, occupied or not. An unknown name is `invalid`, and the message lists the names there are. */
export async function findSlot(device: Device, directory: Directory, selector: SlotSelector): Promise<Slot> {
  if (typeof selector === "number") {
    const occupied = directory.occupied[selector - 1];
    if (occupied !== undefined)
      return { slot: selector, name: await readSlotName(device, selector - 1), occupied };
    throw new Failure("invalid", `There is no slot ${selector}.`, {
      hint: `Slots are numbered 1 to ${SLOT_COUNT}.`,
    });
  }
  const found = normalisedName(selector) ? await findOccupied(device, directory, selector) : undefined;
  if (found) return found;
  const slots = await readSlots(device, directory);
  const empty = slots.find(({ name }) => name && normalisedName(name) === normalisedName(selector));
  if (empty) return empty;
  const names = slots.filter(({ occupied }) => occupied).map(({ slot, name }) => name || String(slot));
  const there =
    names.length > 0 ? `The device has: ${names.join(", ")}.` : "The device has no saved presets.";
  throw new Failure("invalid", `No preset is called "${selector}". ${there}`, {
    hint: "'dspi presets' lists them with their numbers.",
    fields: { reason: "not_found", available: names },
  });
}

/** As `findSlot`, but an empty slot is `invalid`: loading one would remove the crossovers. */
export async function findLoadable(
  device: Device,
  directory: Directory,
  selector: SlotSelector,
): Promise<Slot> {
  const found = await findSlot(device, directory, selector);
  if (found.occupied) return found;
  throw new Failure(
    "invalid",
    `Slot ${found.slot} is empty. Loading it would remove all EQ and crossovers.`,
    {
      hint: "'dspi presets' shows which slots hold a preset.",
    },
  );
}
