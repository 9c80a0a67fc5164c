import { statSync } from "node:fs";
import { Failure } from "../../core/failure.ts";
import type { Access } from "../link/serial/lock-file.ts";
import { listSerialPorts } from "../link/serial/serial-ports.ts";
import {
  type AttachedDspi,
  findUsbDevice,
  listUsbDevices,
  mayUse,
  notOnUsb,
  noUsbPermission,
} from "../link/usb/devices.ts";

/** We never try a serial port unasked, since our probe could upset whatever else is on it. */
async function noPortGiven(): Promise<Failure> {
  const ports = (await listSerialPorts()).map(({ path }) => path);
  const found =
    ports.length > 0 ? `Serial ports here: ${ports.join(", ")}.` : "There is no serial port either.";
  return new Failure("unreachable", `No port was named, and no DSPi is on USB. ${found}`, {
    hint: "Give --port or set DSPI_PORT. With no hardware, try --port sim.",
    fields: { reason: "missing", ports },
  });
}

async function onlyDevice(wasAskedFor: boolean): Promise<AttachedDspi> {
  const attached = await listUsbDevices();
  if (attached.length > 1) {
    const ports = attached.map(({ serial }) => `usb:${serial}`);
    const hint = "Choose one with --port or DSPI_PORT.";
    throw new Failure("invalid", `Several DSPis are on USB: ${ports.join(", ")}.`, {
      hint,
      fields: { ports },
    });
  }
  if (attached[0]) return attached[0];
  throw wasAskedFor ? notOnUsb(undefined, attached) : await noPortGiven();
}

/** The device that `usb`, `usb:SERIAL` or no port at all means. */
export async function chooseUsbDevice(
  text: string | undefined,
): Promise<{ serial: string; access?: Access }> {
  const serial = text?.slice("usb:".length);
  const chosen = serial ? await findUsbDevice(serial) : await onlyDevice(text !== undefined);
  if (!mayUse(chosen)) throw noUsbPermission();
  return { serial: chosen.serial, ...(chosen.node && { access: statSync(chosen.node) }) };
}
