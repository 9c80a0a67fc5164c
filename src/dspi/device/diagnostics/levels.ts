import { range } from "../../protocol/chips.ts";
import { FLAT_STATUS, READS, WRITES, writeCall } from "../../protocol/commands/operations.ts";
import { isFixedPoint } from "../../protocol/filters/fixed-point.ts";
import type { Device } from "../device.ts";

export interface ChannelLevel {
  /** Such as `input.1`. */
  channel: string;
  /** Below full scale, or null for silence. */
  peak_db: number | null;
  /** The device remembers a clip until it is cleared. */
  clipped: boolean;
  /** An RP2040 remembers only that the level passed -6 dB, so there `clipped` is about this reading alone. */
  passed_minus_6_db?: boolean;
}

export interface Levels {
  channels: ChannelLevel[];
  /** The load of each processor core. */
  cpu_percent: number[];
}

const FULL_SCALE = 32_767;
/** An RP2040's samples are twice as large as its meters assume. Above full scale its readings wrap round. */
const RP2040_FULL_SCALE = 65_535;

/** The peaks of the inputs in use and of every output. */
export async function readLevels(device: Device): Promise<Levels> {
  const { chip } = await device.platform();
  const { inputs, outputs } = chip;
  const fullScale = isFixedPoint(chip) ? RP2040_FULL_SCALE : FULL_SCALE;
  const end = 2 * (inputs + outputs);
  const reply = await device.read(READS.levels, device.dialect === "flat" ? FLAT_STATUS.levels : 0, end + 7);
  const level = (channel: string, index: number): ChannelLevel => {
    const peak = reply.readUInt16LE(2 * index);
    const peak_db = peak > 0 ? Math.round(200 * Math.log10(peak / fullScale)) / 10 + 0 : null;
    const isFlagged = ((reply.readUInt32LE(end + 2) >> index) & 1) === 1;
    if (!isFixedPoint(chip)) return { channel, peak_db, clipped: isFlagged };
    return { channel, peak_db, clipped: peak_db === 0, passed_minus_6_db: isFlagged };
  };
  return {
    channels: [
      ...range(Math.min(inputs, reply.readUInt8(end + 6) || inputs)).map((input) =>
        level(`input.${input + 1}`, input),
      ),
      ...range(outputs).map((output) => level(`output.${output + 1}`, inputs + output)),
    ],
    cpu_percent: [reply.readUInt8(end), reply.readUInt8(end + 1)],
  };
}

export async function clearClips(device: Device): Promise<Levels> {
  await device.session.ask(writeCall(device.dialect, WRITES.clearClips));
  return readLevels(device);
}
