import { range, SLOT_COUNT } from "../../protocol/chips.ts";
import type { Device } from "../device.ts";
import { LiveState, numberIn, readSetting, type SettingValue } from "../settings/live-state.ts";
import { MASTER_VOLUME, VOLUME } from "../settings/plan.ts";
import type { UndoLog } from "../settings/undo-log.ts";
import { StateLost } from "../settings/writer.ts";
import {
  type Directory,
  findLoadable,
  findOccupied,
  readDirectory,
  type Slot,
  type SlotSelector,
} from "./directory.ts";
import { isActive } from "./load-slot.ts";
import { interruptedLoad, whileMuted } from "./muting.ts";
import { loadWithSource, needsWait, readSourceState, USB } from "./source.ts";

export interface SlotApply {
  selector: SlotSelector;
  /** Take the slot's own volumes, even if they are higher. */
  volumes?: boolean | undefined;
  /** Never share a load with another request. */
  alone?: boolean;
}

export interface FoundSlot {
  slot: Slot;
  directory: Directory;
  volumes?: boolean | undefined;
}

export interface SlotApplied {
  preset: string;
  slot: number;
  /** The slot that was active before. */
  previous: number;
  attempts: number;
}

/** A load replaces the settings that logged changes relied on, even if it is of the same slot. No slot is number 0. */
export function forgetSlotOf(log: UndoLog | undefined): void {
  const history = log?.read() ?? [];
  if (history.some(({ slot }) => slot !== 0)) log?.write(history.map((past) => ({ ...past, slot: 0 })));
}

const appliedOf = ({ slot: { slot, name }, directory }: FoundSlot, attempts: number): SlotApplied => ({
  preset: name || String(slot),
  slot,
  previous: directory.active + 1,
  attempts,
});

export async function applyFoundSlot(device: Device, found: FoundSlot, log?: UndoLog): Promise<SlotApplied> {
  const { directory } = found;
  const { slot, name } = found.slot;
  const index = slot - 1;
  const volumes: SettingValue[] = [];
  if (!found.volumes) {
    volumes.push(await readSetting(device, VOLUME));
    if (directory.masterVolumeInPresets) volumes.push(await readSetting(device, MASTER_VOLUME));
  }
  const ceilings = volumes.filter((volume) => numberIn(volume) < 0);
  const sourceState = await readSourceState(device);
  const isReload = index === directory.active;
  const load = (beforeSending?: () => Promise<void>) =>
    loadWithSource(device, { index, isReload }, sourceState, beforeSending);
  const needsMute =
    ceilings.length > 0 ||
    (found.volumes && sourceState.source !== USB) ||
    interruptedLoad(log) !== undefined;
  forgetSlotOf(log);
  const label = `apply ${name || slot}`;
  const attempts = needsMute
    ? await whileMuted(await LiveState.of(device), { label, ceilings, log }, load)
    : await load();

  // A restart since the load shows as another slot, unless this is the one that the device starts with.
  const hasReadSince = needsMute || needsWait(sourceState) || isReload;
  const startsWithIt = directory.startup === "last" || directory.startup === slot;
  if (hasReadSince && !startsWithIt && !(await isActive(device, index))) throw new StateLost(`slot ${slot}`);
  return appliedOf(found, attempts);
}

/** `next` and `previous` step through the saved slots, unless a slot has that name. */
export const mayBeStep = (selector: SlotSelector) => /^(next|previous)$/i.test(String(selector));

/** `isAtEnd` is set where a step has no slot left to go to. */
async function findToApply(device: Device, directory: Directory, selector: SlotSelector) {
  if (!mayBeStep(selector) || (await findOccupied(device, directory, String(selector))))
    return { slot: await findLoadable(device, directory, selector), isAtEnd: false };
  const saved = range(SLOT_COUNT).filter((index) => directory.occupied[index]);
  const index = /next/i.test(String(selector))
    ? saved.find((candidate) => candidate > directory.active)
    : saved.findLast((candidate) => candidate < directory.active);
  return {
    slot: await findLoadable(device, directory, (index ?? directory.active) + 1),
    isAtEnd: index === undefined,
  };
}

export async function applySlot(
  device: Device,
  { selector, volumes }: SlotApply,
  log?: UndoLog,
): Promise<SlotApplied> {
  const directory = await readDirectory(device);
  const { slot, isAtEnd } = await findToApply(device, directory, selector);
  // Loading the active slot again would discard its edits.
  if (isAtEnd) return appliedOf({ slot, directory }, 0);
  return applyFoundSlot(device, { slot, directory, volumes }, log);
}

/** The slot that `applySlot` would load. */
export const findSlotToLoad = async (device: Device, { selector }: SlotApply) =>
  (await findToApply(device, await readDirectory(device), selector)).slot;
