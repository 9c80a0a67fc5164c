import { FLAT_STATUS, READS } from "../../protocol/commands/operations.ts";
import type { Dialect } from "../../protocol/frames.ts";
import type { Device } from "../device.ts";
import { readDirectory, readSlotName } from "../slots/directory.ts";

export interface DeviceStatus {
  dialect: Dialect;
  chip: string;
  firmware: string;
  serial: string;
  inputs: number;
  outputs: number;
  sample_rate: number;
  temperature_c: number;
  /** Counted from 1. */
  active: number;
  active_name: string;
}

const flatStatus = async (device: Device, selector: number) =>
  (await device.read(READS.flatStatus, selector)).readInt32LE();

export async function readSampleRate(device: Device): Promise<number> {
  if (device.dialect === "flat") return flatStatus(device, FLAT_STATUS.sampleRate);
  return (await device.read(READS.system, 0, 8)).readUInt32LE(4);
}

async function readCentidegrees(device: Device): Promise<number> {
  if (device.dialect === "flat") return flatStatus(device, FLAT_STATUS.temperature);
  return (await device.read(READS.system, 0, 12)).readInt16LE(10);
}

export async function readStatus(device: Device): Promise<DeviceStatus> {
  const { chip, firmware } = await device.platform();
  const { active } = await readDirectory(device);
  return {
    dialect: device.dialect,
    chip: chip.name,
    firmware,
    serial: await device.serial(),
    inputs: chip.inputs,
    outputs: chip.outputs,
    sample_rate: await readSampleRate(device),
    temperature_c: (await readCentidegrees(device)) / 100,
    active: active + 1,
    active_name: await readSlotName(device, active),
  };
}
