import { setTimeout as delay } from "node:timers/promises";
import { uptimeMs } from "../../cli/clock.ts";
import { Failure } from "../../cli/outcome.ts";
import { NoReply } from "../link/link.ts";
import { FLASH_TIMEOUT_MS, isLostReply, MAX_ATTEMPTS } from "../link/session.ts";
import { type Notification, NotifyEvent } from "../protocol/notifications.ts";
import { type Operation, READS, readCall, WRITES, writeCall } from "../protocol/operations.ts";
import type { Device } from "./device.ts";

/** The audio fades out before a load: 200 ms at most, and the flash write follows. */
const FADE_MS = 250;
/** A DAC mute pin can hold the load back this much longer. */
const LONGEST_HOLD_MS = 500;
export const LONGEST_LOAD_MS = FADE_MS + LONGEST_HOLD_MS;
/** Shorter than a flash write, so one poll always waits in the device and is answered the moment it ends. */
const POLL_MS = 15;
/** After this long without one, no notification of an earlier load is still queued in the device. */
const NOTIFICATIONS_DRAINED_MS = 100;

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
const isActive = async (device: Device, index: number) =>
  (await device.session.ask(readCall(device.dialect, READS.activeSlot), FLASH_TIMEOUT_MS))[0] === index;

async function becomesActive(device: Device, index: number): Promise<boolean> {
  const deadline = uptimeMs() + LONGEST_LOAD_MS;
  for (;;) {
    // Only a read that began after the deadline can show that nothing happened.
    const isLastLook = uptimeMs() > deadline;
    if (await isActive(device, index)) return true;
    if (isLastLook) return false;
    await delay(POLL_MS);
  }
}

const notLoaded = (index: number) =>
  new Failure("failed", `The device acknowledged slot ${index + 1} but did not load it.`, {
    hint: "The slot may be damaged: save it again. Or another controller changed presets at the same moment.",
  });

async function switchTo(device: Device, index: number): Promise<number> {
  const changedBefore = device.session.mayHaveChanged;
  for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
    const isAcknowledged = await sendSlotCommand(device, WRITES.loadSlot, index);
    if (await becomesActive(device, index)) return attempt;
    device.session.mayHaveChanged = changedBefore;
    if (isAcknowledged) throw notLoaded(index);
  }
  throw new NoReply(device.session.link);
}

/** ACTIVE cannot show that the active slot was loaded again, so this needs the acknowledgement, and time. */
async function reload(device: Device, index: number): Promise<number> {
  const dacMute = await device.read(READS.dacMute, 0, 6);
  const settleMs = FADE_MS + (dacMute[0] ? Math.min(dacMute.readUInt16LE(4), LONGEST_HOLD_MS) : 0);
  // A device with notifications on says when it is done, which ends the wait early.
  const announced = new AbortController();
  const listen = ({ event, body }: Notification) =>
    event === NotifyEvent.PRESET_LOADED && body[0] === index && announced.abort();
  if (uptimeMs() - device.lastNotifiedAt > NOTIFICATIONS_DRAINED_MS) device.on("notification", listen);
  try {
    for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
      if (!(await sendSlotCommand(device, WRITES.loadSlot, index))) continue;
      // After a second load, an announcement could be that of the first.
      await delay(settleMs, undefined, attempt === 1 ? { signal: announced.signal } : {}).catch(() => {});
      if (await isActive(device, index)) return attempt;
      throw notLoaded(index);
    }
    throw new NoReply(device.session.link);
  } finally {
    device.off("notification", listen);
  }
}

/** Loads an occupied slot and waits until that has happened. Gives the number of loads sent. */
export async function loadSlot(device: Device, index: number, active: number): Promise<number> {
  try {
    return await (index === active ? reload(device, index) : switchTo(device, index));
  } finally {
    // This load's own announcement may still be on its way.
    device.lastNotifiedAt = uptimeMs();
  }
}
