import type { Device } from "./device.ts";
import { loadSlot } from "./load-slot.ts";
import { findLoadable, readDirectory, type Slot, type SlotSelector } from "./slots.ts";

export interface SlotApply {
  selector: SlotSelector;
  /** Never share a load with another request. */
  alone?: boolean;
}

export interface SlotApplied {
  preset: string;
  slot: number;
  /** The slot that was active before. */
  previous: number;
  attempts: number;
}

export async function applyFoundSlot(
  device: Device,
  { slot, name }: Slot,
  active: number,
): Promise<SlotApplied> {
  const attempts = await loadSlot(device, slot - 1, active);
  return { preset: name || String(slot), slot, previous: active + 1, attempts };
}

export async function applySlot(device: Device, { selector }: SlotApply): Promise<SlotApplied> {
  const directory = await readDirectory(device);
  return applyFoundSlot(device, await findLoadable(device, directory, selector), directory.active);
}

/** The slot that `applySlot` would load. */
export const findSlotToLoad = async (device: Device, { selector }: SlotApply) =>
  findLoadable(device, await readDirectory(device), selector);
