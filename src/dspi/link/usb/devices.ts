// Finding DSPis on USB. The `usb` package is loaded only here, and only when asked for.
import { accessSync, constants, existsSync } from "node:fs";
import { unless } from "../../../core/errno.ts";
import { Failure, messageOf } from "../../../core/failure.ts";
import { NO_BYTES } from "../../protocol/frames.ts";
import { withDeadline } from "./deadlines.ts";

export const bytesOf = ({ data }: { data?: DataView }) =>
  data ? Buffer.from(data.buffer, data.byteOffset, data.byteLength) : NO_BYTES;

export interface ControlSetup {
  requestType: "vendor";
  recipient: "interface";
  request: number;
  value: number;
  index: number;
}

/**
 * The part of the `usb` package's device that we use. Unlike WebUSB it takes a timeout, and it reports a stall
 * as it does every failure: by throwing an error with a message and no code.
 */
export interface UsbDevice {
  readonly vendorId: number;
  readonly productId: number;
  readonly serialNumber: string | null;
  readonly bus: string;
  readonly address: number;
  open(): Promise<void>;
  close(): Promise<void>;
  claimInterface(interfaceNumber: number): Promise<void>;
  releaseInterface(interfaceNumber: number): Promise<void>;
  controlTransferIn(setup: ControlSetup, length: number, timeoutMs: number): Promise<{ data?: DataView }>;
  controlTransferOut(setup: ControlSetup, data: Uint8Array, timeoutMs: number): Promise<unknown>;
  transferIn(endpointNumber: number, length: number, timeoutMs: number): Promise<{ data?: DataView }>;
}

export interface AttachedDspi {
  device: UsbDevice;
  serial: string;
  /** On Linux, the file whose permissions say who may use it. */
  node?: string | undefined;
}

/** Firmware up to 1.1.3 used Raspberry Pi's vendor ID. */
const VENDOR_IDS = [0x2e8b, 0x2e8a];
const PRODUCT_ID = 0xfeaa;

function describe(device: UsbDevice): AttachedDspi {
  const [bus, address] = [device.bus, String(device.address)].map((part) => part.padStart(3, "0"));
  const node = `/dev/bus/usb/${bus}/${address}`;
  return {
    device,
    serial: device.serialNumber ?? `${bus}-${address}`,
    node: existsSync(node) ? node : undefined,
  };
}

export async function listUsbDevices(): Promise<AttachedDspi[]> {
  try {
    const devices = (await withDeadline((await import("usb")).usb.getDevices())) as unknown as UsbDevice[];
    return devices
      .filter(({ vendorId, productId }) => VENDOR_IDS.includes(vendorId) && productId === PRODUCT_ID)
      .map(describe);
  } catch (error) {
    // A machine with no USB bus has no devices.
    if (/sys\/bus\/usb\/devices\/? not found/.test(messageOf(error))) return [];
    throw new Failure("unreachable", `Cannot list USB devices: ${messageOf(error)}`, {
      hint: "Name a serial port with --port.",
    });
  }
}

export const mayUse = ({ node }: AttachedDspi) =>
  !node ||
  unless(["EACCES", "EPERM"], () => accessSync(node, constants.R_OK | constants.W_OK) ?? true) === true;

export const noUsbPermission = () =>
  new Failure("unreachable", "You have no permission to open the DSPi on USB.", {
    hint: "Run 'dspi ports --udev-rule | sudo tee /etc/udev/rules.d/70-dspi.rules', join the group plugdev, and plug it in again.",
    fields: { reason: "permission" },
  });

export function notOnUsb(serial: string | undefined, attached: AttachedDspi[]): Failure {
  const others =
    attached.length > 0 ? ` Attached: ${attached.map((other) => `usb:${other.serial}`).join(", ")}.` : "";
  return new Failure("unreachable", `No DSPi ${serial ? `with serial ${serial} ` : ""}is on USB.${others}`, {
    hint: "Check that the cable carries data and that the board is not in its bootloader. 'dspi ports' lists what is there.",
    fields: { reason: "missing" },
  });
}

export async function findUsbDevice(serial: string): Promise<AttachedDspi> {
  const attached = await listUsbDevices();
  const found = attached.find((candidate) => candidate.serial.toLowerCase() === serial.toLowerCase());
  if (!found) throw notOnUsb(serial, attached);
  return found;
}
