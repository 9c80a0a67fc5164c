// Writing a backup's slots to a device. Each is made live and then saved, all while muted.
import { Failure } from "../../../core/failure.ts";
import { WRITES } from "../../protocol/commands/operations.ts";
import { needsConsent } from "../consent.ts";
import type { Device } from "../device.ts";
import { type DeviceWideSettings, writeDeviceWide } from "../device-wide.ts";
import { type Change, changeSettings } from "../settings/change.ts";
import { LiveState, readSetting } from "../settings/live-state.ts";
import { isOn } from "../settings/loudness.ts";
import { MASTER_VOLUME, MUTE } from "../settings/plan.ts";
import type { UndoLog } from "../settings/undo-log.ts";
import { VOLUMES } from "../settings/undo-log.ts";
import { forgetSlotOf } from "./apply-slot.ts";
import { loadWhole } from "./backup.ts";
import { readDirectory, readSlots, type Slot, type Startup } from "./directory.ts";
import { writeName } from "./edit-slots.ts";
import { writeFlash } from "./flash.ts";
import { whileMuted } from "./muting.ts";
import { sendSave } from "./save-slot.ts";
import { readBoot, storeMasterVolume, writeStartup } from "./startup.ts";

export interface SlotToRestore {
  slot: number;
  name: string;
  change: Change;
}

export interface Restore {
  slots: SlotToRestore[];
  /** The slot to leave active. */
  active: number;
  startup: Startup;
  storedMasterVolume?: number | undefined;
  deviceWide: DeviceWideSettings;
  consent?: boolean | undefined;
}

export interface SlotRestored {
  slot: number;
  name: string;
  state: "written" | "same" | "refused";
  /** Why this device cannot hold the slot. */
  problem?: string;
  /** The parts that this device does not have. */
  lacking?: string[];
}

function requireConsent(slots: SlotToRestore[], present: Slot[]): void {
  const taken = present.filter(
    ({ slot, occupied }) => occupied && slots.some((other) => other.slot === slot),
  );
  if (!present.some(({ occupied }) => occupied)) return;
  const names = taken.map(({ slot, name }) => `${slot}${name && ` (${name})`}`).join(", ");
  throw needsConsent(
    `This overwrites ${names && `slots ${names} and `}the device-wide settings where they differ, and discards unsaved edits.`,
  );
}

async function restoreSlot(
  device: Device,
  { slot, name, change }: SlotToRestore,
  present: Slot,
  checkMuted: () => Promise<void>,
): Promise<SlotRestored> {
  const isLoaded =
    present.occupied &&
    (await loadWhole(device, slot, checkMuted).then(
      () => true,
      // A damaged slot cannot be compared, and is written again.
      (error) => (error instanceof Failure && error.reason === "not_loaded" ? false : Promise.reject(error)),
    ));
  await checkMuted();
  const result = await changeSettings(device, change).catch((error) =>
    error instanceof Failure && error.outcome === "invalid" ? error : Promise.reject(error),
  );
  if (result instanceof Failure) return { slot, name, state: "refused", problem: result.message };
  const differs = !isLoaded || result.changes.length > 0;
  if (differs) await sendSave(device, await readDirectory(device), present, checkMuted);
  // After a restart, the slot would hold the start-up state.
  await checkMuted();
  await writeName(device, present, name);
  return {
    slot,
    name,
    state: differs || name !== present.name ? "written" : "same",
    lacking: result.lacking,
  };
}

async function restoreStoredVolume(device: Device, value: number): Promise<void> {
  const requests = [{ setting: MASTER_VOLUME.parameter.name, values: { value } }];
  await changeSettings(device, { requests, label: "restore" });
  await storeMasterVolume(device);
}

export async function restoreBackup(device: Device, restore: Restore, log?: UndoLog) {
  const present = await readSlots(device, await readDirectory(device));
  if (!restore.consent) requireConsent(restore.slots, present);
  await writeDeviceWide(device, { settings: restore.deviceWide, dryRun: true });
  const live = await LiveState.of(device);
  const ceilings = await live.read(VOLUMES);
  // The slot that is to be active comes last, so that it needs no further load.
  const ordered = restore.slots.toSorted(
    (one, other) => Number(one.slot === restore.active) - Number(other.slot === restore.active),
  );
  forgetSlotOf(log);

  // Another slot may be for other speakers, and lack the crossovers that these need.
  const playsAnotherSlot = ({ slots }: { slots: SlotRestored[] }) =>
    slots.length > 0 && !slots.some(({ slot, state }) => slot === restore.active && state !== "refused");

  const restored = await whileMuted<{ slots: SlotRestored[]; lacking: string[] }>(
    live,
    { label: "restore", ceilings, log, staysMutedOnFailure: true, staysMutedAfter: playsAnotherSlot },
    async (checkMuted) => {
      const { lacking } = await writeDeviceWide(device, { settings: restore.deviceWide });
      const slots: SlotRestored[] = [];
      for (const slot of ordered)
        slots.push(await restoreSlot(device, slot, present[slot.slot - 1] as Slot, checkMuted));
      const directory = await readDirectory(device);
      if (!directory.wiringInPresets && slots.some(({ state }) => state === "written"))
        await writeFlash(device, {
          what: "the wiring",
          operation: WRITES.storeWiring,
          beforeSending: checkMuted,
        });
      const { storedMasterVolume, startup } = restore;
      if (storedMasterVolume !== undefined && !directory.masterVolumeInPresets)
        await restoreStoredVolume(device, storedMasterVolume);
      if (startup !== directory.startup && (startup === "last" || directory.occupied[startup - 1]))
        await writeStartup(device, directory, startup);
      return { slots: slots.sort((one, other) => one.slot - other.slot), lacking };
    },
  );
  return {
    ...restored,
    ...(await readBoot(device)),
    active: (await readDirectory(device)).active + 1,
    muted: isOn(await readSetting(device, MUTE)),
  };
}
