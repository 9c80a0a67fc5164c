// What `dspi monitor` reads at each poll.
import { READS } from "../../protocol/commands/operations.ts";
import { PARAMETERS, type Parameter } from "../../protocol/settings/parameters.ts";
import type { Device } from "../device.ts";
import { numberIn, readSetting } from "../settings/live-state.ts";
import { type HealthReading, readHealth } from "./health.ts";

export interface Sample extends HealthReading {
  serial: string;
  /** The active slot, counted from 1. */
  preset: number;
  volume: number;
  master_volume: number;
  mute: boolean;
}

export async function readSample(device: Device): Promise<Sample> {
  const read = async (parameter: Parameter) => numberIn(await readSetting(device, { parameter, address: 0 }));
  const settings = {
    serial: await device.serial(),
    preset: (await device.read(READS.activeSlot)).readUInt8() + 1,
    volume: await read(PARAMETERS.volume),
    master_volume: await read(PARAMETERS.masterVolume),
    mute: (await read(PARAMETERS.mute)) !== 0,
  };
  return { ...settings, ...(await readHealth(device)) };
}
