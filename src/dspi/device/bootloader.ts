// Leaving the firmware for the chip's own bootloader, which shows up on USB as a drive.
import { Failure } from "../../core/failure.ts";
import { poll } from "../../core/wait.ts";
import { READS, readCall, WRITES, writeCall } from "../protocol/commands/operations.ts";
import type { Device } from "./device.ts";

const DRIVES = { RP2040: "RPI-RP2", RP2350: "RP2350" };
/** The firmware may go on answering for about 100 ms. */
const WAIT = { everyMs: 50, forMs: 1000 };

/** Gives whether the request got no answer. On USB, a device that has left takes the link with it. */
const isUnanswered = (request: Promise<unknown>) =>
  request.then(
    () => false,
    (error) =>
      error instanceof Failure && ["timeout", "disconnected"].includes(error.outcome)
        ? true
        : Promise.reject(error),
  );

/** The command is sent once. Flat firmware never answers it on a UART, so only silence afterwards shows that it ran. */
export async function enterBootloader(device: Device) {
  const { dialect, session } = device;
  const { chip, firmware } = await device.platform();
  // Silence proves something only of a device that was answering just before.
  await device.read(READS.activeSlot);
  await isUnanswered(session.send(writeCall(dialect, WRITES.bootloader)));
  if (await poll(() => isUnanswered(session.ask(readCall(dialect, READS.activeSlot))), WAIT))
    return { chip: chip.name, firmware, drive: DRIVES[chip.name] };
  throw new Failure("failed", "The firmware is still running: the device did not enter its bootloader.", {
    hint: "Repeat the command. Or hold the board's BOOTSEL button while you plug in its USB cable.",
  });
}
