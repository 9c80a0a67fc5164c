// A slot's input source goes live some time after the rest of the slot.
import { poll } from "../../../core/wait.ts";
import { READS } from "../../protocol/commands/operations.ts";
import type { Device } from "../device.ts";
import { SOURCE } from "../settings/board.ts";
import { numberIn, readSetting } from "../settings/live-state.ts";
import { VOLUME } from "../settings/plan.ts";
import { FADE_MS, loadSlot } from "./load-slot.ts";

export const USB = 0;
/** One fork of the firmware sets this volume at each switch to USB. */
const RESET_VOLUME_DB = -20;
const POLL_MS = 25;

export interface SourceState {
  source: number;
  /** How long a DAC mute pin holds back a change of source. */
  holdMs: number;
}

export const readSource = async (device: Device) => numberIn(await readSetting(device, SOURCE));

export async function readSourceState(device: Device): Promise<SourceState> {
  const source = await readSource(device);
  const dacMute = await device.read(READS.dacMute, 0, 6);
  return { source, holdMs: dacMute[0] ? dacMute.readUInt16LE(4) : 0 };
}

/** Nothing tells whether a switch is still to come. It is waited for where it can take long, or can reset the volume. */
export const needsWait = ({ source, holdMs }: SourceState) => holdMs > 0 || source !== USB;

/** As `loadSlot`, but also waits for the slot's source, and leaves the slot's own volume. */
export async function loadWithSource(
  device: Device,
  { index, isReload }: { index: number; isReload: boolean },
  before: SourceState,
  beforeSending?: () => Promise<void>,
): Promise<number> {
  const attempts = await loadSlot(device, index, isReload, beforeSending);
  if (!needsWait(before)) return attempts;
  const switchedTo = async () => {
    const source = await readSource(device);
    return source !== before.source && source;
  };
  const source = await poll(switchedTo, { everyMs: POLL_MS, forMs: FADE_MS + before.holdMs });
  // The source now stays as it is, so a second load brings back the slot's volume.
  if (source === USB && numberIn(await readSetting(device, VOLUME)) === RESET_VOLUME_DB)
    await loadSlot(device, index, true, beforeSending);
  return attempts;
}
