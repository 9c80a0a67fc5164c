// Reading every slot. The firmware shows a slot only by loading it, so this is done muted, and then undone.
import { setTimeout as delay } from "node:timers/promises";
import { Failure } from "../../../core/failure.ts";
import { PARAMETERS } from "../../protocol/settings/parameters.ts";
import type { Device } from "../device.ts";
import { readDeviceWide } from "../device-wide.ts";
import { readStatus } from "../diagnostics/status.ts";
import {
  includesSetting,
  LiveState,
  readBulk,
  type SettingValue,
  settingsAndWiringIn,
} from "../settings/live-state.ts";
import { isOn } from "../settings/loudness.ts";
import { MUTE, planFor } from "../settings/plan.ts";
import { writePlan } from "../settings/transaction.ts";
import type { UndoLog } from "../settings/undo-log.ts";
import { VOLUMES } from "../settings/undo-log.ts";
import { readDirectory, readSlots, type Slot } from "./directory.ts";
import { FADE_MS } from "./load-slot.ts";
import { interruptedLoad, whileMuted } from "./muting.ts";
import { loadWithSource, readSource, readSourceState } from "./source.ts";
import { readBoot } from "./startup.ts";

type CheckMuted = () => Promise<void>;

/** Loads a saved slot, and returns once all of it is live. */
export async function loadWhole(device: Device, slot: number, checkMuted: CheckMuted): Promise<void> {
  const isReload = (await readDirectory(device)).active === slot - 1;
  await loadWithSource(device, { index: slot - 1, isReload }, await readSourceState(device), checkMuted);
  // On a UART, the read that follows takes longer than a switch of source.
  if (device.session.link.byteMs === 0) await delay(FADE_MS);
}

async function readSlot(device: Device, slot: number, checkMuted: CheckMuted): Promise<Buffer> {
  await loadWhole(device, slot, checkMuted);
  const bulk = await readBulk(device);
  const hasSwitched = (await readSource(device)) !== bulk[PARAMETERS.source.offset(0)];
  const whole = hasSwitched ? await readBulk(device) : bulk;
  // After a restart, that was the start-up slot.
  await checkMuted();
  return whole;
}

/** Writes what differs between the bulk block that is live and the one that was. The mute stays on. */
async function restoreEdits(device: Device, now: Buffer, earlier: Buffer): Promise<SettingValue[]> {
  const live = await LiveState.of(device);
  for (const setting of settingsAndWiringIn(now, live.chip)) live.remember(setting);
  const edits = live
    .changesAmong(settingsAndWiringIn(earlier, live.chip))
    .filter(({ parameter }) => parameter !== MUTE.parameter);
  if (edits.length > 0) await writePlan(live, await planFor(live, edits));
  return edits;
}

export interface SlotContents extends Slot {
  /** The bulk block, in hex. It is missing if the slot is empty or the device would not load it. */
  bulk?: string | undefined;
}

export async function backUp(device: Device, _input: undefined, log?: UndoLog) {
  const status = await readStatus(device);
  const directory = await readDirectory(device);
  const slots: SlotContents[] = await readSlots(device, directory);
  const boot = await readBoot(device);
  const liveBulk = await readBulk(device);
  const deviceWide = await readDeviceWide(device);
  // The active slot comes last, so that reading it also makes it active again.
  const isActive = ({ slot }: Slot) => Number(slot === directory.active + 1);
  const saved = slots
    .filter(({ occupied }) => occupied)
    .sort((one, other) => isActive(one) - isActive(other));

  let hasUnsavedEdits = !directory.occupied[directory.active];
  const readAll = async (checkMuted: CheckMuted) => {
    let now = liveBulk;
    for (const slot of saved) {
      try {
        now = await readSlot(device, slot.slot, checkMuted);
        slot.bulk = now.toString("hex");
      } catch (error) {
        if (!(error instanceof Failure) || error.reason !== "not_loaded") throw error;
      }
    }
    const edits = await restoreEdits(device, now, liveBulk);
    hasUnsavedEdits ||= edits.some((edit) => !includesSetting(VOLUMES, edit));
  };
  const live = await LiveState.of(device);
  const ceilings = await live.read(VOLUMES);
  // After a load that was cut short, nobody chose the slot that is live. So its mute and its log entry stay.
  const isLeftMuted = interruptedLoad(log) !== undefined && (await live.read([MUTE])).some(isOn);
  const muting = { label: "backup", ceilings, log: isLeftMuted ? undefined : log, staysMutedOnFailure: true };
  if (saved.length > 0) {
    await whileMuted(live, muting, readAll).catch((error) => {
      if (isLeftMuted) throw error;
      // The client keeps the unsaved edits in a file.
      throw Failure.from(error).with({ live: { status, bulk: liveBulk.toString("hex") } });
    });
  }
  const { active } = await readDirectory(device);
  return {
    status,
    boot,
    deviceWide,
    slots,
    masterVolumeInPresets: directory.masterVolumeInPresets,
    activeNow: active + 1,
    hasUnsavedEdits,
    isLeftMuted,
  };
}
