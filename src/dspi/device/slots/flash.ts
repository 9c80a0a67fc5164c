// Commands that write flash. Each write wears it and mutes the audio, so each is read back before it is repeated.
import { setTimeout as delay } from "node:timers/promises";
import { Failure } from "../../../core/failure.ts";
import { poll } from "../../../core/wait.ts";
import { NoReply } from "../../link/link.ts";
import { MAX_ATTEMPTS } from "../../link/session.ts";
import type { Operation } from "../../protocol/commands/operations.ts";
import type { Device } from "../device.ts";
import { readDirectory } from "./directory.ts";
import { sendSlotCommand } from "./load-slot.ts";

/** The fade, the longest hold of a DAC mute pin, and three sectors of flash. */
const LONGEST_WRITE_MS = 1000;
const POLL_MS = 25;

export interface FlashWrite {
  /** For messages, such as `slot 3`. */
  what: string;
  operation: Operation;
  /** The slot's index on the wire, for a command that acts on one. */
  index?: number;
  payload?: Buffer;
  /** Left out where nothing that can be read would show the change. It is then only acknowledged. */
  isDone?: (() => Promise<boolean>) | undefined;
  beforeSending?: () => Promise<void>;
}

export async function writeFlash(device: Device, write: FlashWrite): Promise<void> {
  const { what, operation, index = 0, payload, isDone, beforeSending } = write;
  const { session } = device;
  const checkpoint = session.changes.checkpoint();
  for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
    await beforeSending?.();
    const isAcknowledged = await sendSlotCommand(device, operation, index, payload);
    if (!isDone) {
      if (!isAcknowledged) continue;
      // On a UART the reply follows the flash write. On USB it does not wait.
      if (session.link.kind === "usb") await delay(LONGEST_WRITE_MS);
      await readDirectory(device);
      return;
    }
    if (await poll(isDone, { everyMs: POLL_MS, forMs: LONGEST_WRITE_MS })) return;
    checkpoint.markUnchanged();
    if (isAcknowledged) {
      throw new Failure("failed", `The device acknowledged the change to ${what} but did not make it.`, {
        hint: "'dspi presets' shows the slots as they are now.",
      });
    }
  }
  throw new NoReply(session.link);
}
