import { Failure } from "../../../core/failure.ts";
import { poll } from "../../../core/wait.ts";
import { NoReply } from "../../link/link.ts";
import { FLASH_TIMEOUT_MS, isLostReply, MAX_ATTEMPTS } from "../../link/session.ts";
import { type Operation, READS, readCall, WRITES, writeCall } from "../../protocol/commands/operations.ts";
import { PARAMETERS } from "../../protocol/settings/parameters.ts";
import { setCall } from "../../protocol/settings/settings.ts";
import type { Device } from "../device.ts";
import { isSame, readSetting, type SettingValue, withValues } from "../settings/live-state.ts";

/** The audio fades out before a load: 200 ms at most, and the flash write follows. */
export const FADE_MS = 250;
/** A DAC mute pin can hold the load back this much longer. */
const LONGEST_HOLD_MS = 500;
export const LONGEST_LOAD_MS = FADE_MS + LONGEST_HOLD_MS;
/** Shorter than a flash write, so one poll always waits in the device and is answered the moment it ends. */
const POLL_MS = 15;
/** Every slot holds an input's delay, and the firmware never plays it. */
const INPUT_DELAY = { parameter: PARAMETERS.channelDelay, address: 0 };

/** Sends a command that acts on one slot, at most once. Gives false if its reply was lost. */
export async function sendSlotCommand(
  device: Device,
  operation: Operation,
  index: number,
  payload?: Buffer,
): Promise<boolean> {
  try {
    const [result = 0] = await device.session.send(writeCall(device.dialect, operation, index, payload));
    if (result !== 0) throw new Failure("failed", `The device refused slot ${index + 1}.`);
    return true;
  } catch (error) {
    if (!isLostReply(error)) throw error;
    await device.session.settle();
    return false;
  }
}

// The flash write may hold up this reply.
export const isActive = async (device: Device, index: number) =>
  (await device.session.ask(readCall(device.dialect, READS.activeSlot), FLASH_TIMEOUT_MS))[0] === index;

type Check = () => Promise<void>;

async function load(device: Device, index: number, isLoaded: () => Promise<boolean>, beforeSending?: Check) {
  const checkpoint = device.session.changes.checkpoint();
  for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
    await beforeSending?.();
    const isAcknowledged = await sendSlotCommand(device, WRITES.loadSlot, index);
    if (await poll(isLoaded, { everyMs: POLL_MS, forMs: LONGEST_LOAD_MS })) return attempt;
    checkpoint.markUnchanged();
    if (isAcknowledged) {
      throw new Failure("failed", `The device acknowledged slot ${index + 1} but did not load it.`, {
        hint: "The slot may be damaged: save it again. Or another controller changed presets at the same moment.",
        fields: { reason: "not_loaded" },
      });
    }
  }
  throw new NoReply(device.session.link);
}

/** Writes a setting that cannot be heard, so it does not count as a change to the device. */
async function writeInaudible(device: Device, entry: SettingValue): Promise<void> {
  const { session } = device;
  const checkpoint = session.changes.checkpoint();
  try {
    for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
      await session.ask(setCall(device.dialect, entry, entry.record));
      if (isSame(entry, await readSetting(device, entry))) return;
    }
    throw new Failure("failed", "The device acknowledges changes and does not make them.", {
      hint: "Another controller may be changing it too. 'dspi doctor' checks the link.",
    });
  } finally {
    checkpoint.markUnchanged();
  }
}

/** ACTIVE cannot show that the active slot was loaded again. An inaudible edit that the load must undo can. */
async function reload(device: Device, index: number, beforeSending?: Check): Promise<number> {
  const before = await readSetting(device, INPUT_DELAY);
  // A random value, since a slot could have been saved with any fixed one.
  const edit = withValues(before, { value: (1 + Math.random()) / 1000 });
  await writeInaudible(device, edit);
  const isUndone = async () => !isSame(edit, await readSetting(device, edit, FLASH_TIMEOUT_MS));
  try {
    return await load(device, index, isUndone, beforeSending);
  } catch (error) {
    if (error instanceof Failure && error.outcome === "failed" && !(await isUndone()))
      await writeInaudible(device, before);
    throw error;
  }
}

/** Loads an occupied slot and waits until that has happened. Gives the number of loads sent. */
export const loadSlot = (device: Device, index: number, isReload: boolean, beforeSending?: Check) =>
  isReload
    ? reload(device, index, beforeSending)
    : load(device, index, () => isActive(device, index), beforeSending);
