import { isFinalRefusal } from "../../link/session.ts";
import {
  COUNTER_NAMES,
  type CounterName,
  decodeHealth,
  HEALTH_REPLIES,
  type HealthValues,
  OUTPUT_PAIRS,
  PDM_BUFFERS,
} from "../../protocol/health.ts";
import type { Device } from "../device.ts";
import { readLevels } from "./levels.ts";

export type Counts = Partial<Record<CounterName, number>>;

export interface BufferFill {
  /** `pair1` feeds outputs 1 and 2, and so on. `pdm_dma` and `pdm_ring` are there while the PDM output is on. */
  name: string;
  fill_percent: number;
  lowest_percent: number;
  highest_percent: number;
}

export interface HealthReading {
  source: string;
  sample_rate: number;
  /** `locked`, `acquiring`, `syncing`, `relocking` or `inactive`. Null for USB and for I2S on the device's own clock. */
  lock: string | null;
  /** How far the device has trimmed its clock to follow the input. Flat firmware does not say. */
  clock_trim_ppm: number | null;
  buffers: BufferFill[];
  cpu_percent: number[];
  temperature_c: number;
  /** Channels that are at full scale now. */
  at_full_scale: string[];
  /** Channels that have clipped since the device's record of clips was last cleared. */
  clipped: string[];
  usb_packets: number;
  /** How often anyone has read the buffers since the device started, modulo 65536. */
  sequence: number;
  /** The fault counters that this firmware, chip and input have. */
  counters: Counts;
}

const PDM_IS_ON = 1;

async function readValues(device: Device): Promise<HealthValues> {
  const { chip } = await device.platform();
  const values: HealthValues = {};
  for (const reply of HEALTH_REPLIES) {
    const { operation, selector, readIf } = reply;
    if (operation[device.dialect] === undefined) continue;
    if (readIf && readIf !== values.source && readIf !== chip.name) continue;
    try {
      Object.assign(values, decodeHealth(reply, await device.read(operation, selector)));
    } catch (error) {
      // Older firmware lacks some of the optional receivers and transmitters.
      if (!(readIf && isFinalRefusal(error))) throw error;
    }
  }
  return values;
}

export async function readHealth(device: Device): Promise<HealthReading> {
  const values = await readValues(device);
  const { channels, cpu_percent } = await readLevels(device);
  const number = (name: string) => Number(values[name]);
  const source = String(values.source);
  const state = values[`${source.startsWith("spdif") ? "spdif" : source}_state`];
  const absentPairs = OUTPUT_PAIRS.slice(number("pairs"));
  const buffers = [
    ...OUTPUT_PAIRS.slice(0, number("pairs")),
    ...(number("buffer_flags") & PDM_IS_ON ? PDM_BUFFERS : []),
  ];
  const counters = COUNTER_NAMES.filter(
    (name) => name in values && !absentPairs.some((pair) => name.startsWith(pair)),
  );
  return {
    source,
    sample_rate: number("sample_rate"),
    lock: state === undefined || (source === "i2s" && state === "inactive") ? null : String(state),
    clock_trim_ppm: "clock_trim_ppm" in values ? number("clock_trim_ppm") : null,
    buffers: buffers.map((name) => ({
      name,
      fill_percent: number(`${name}_fill_percent`),
      lowest_percent: number(`${name}_lowest_percent`),
      highest_percent: number(`${name}_highest_percent`),
    })),
    cpu_percent,
    temperature_c: number("temperature_c"),
    at_full_scale: channels.filter(({ peak_db }) => peak_db === 0).map(({ channel }) => channel),
    clipped: channels.filter(({ clipped }) => clipped).map(({ channel }) => channel),
    usb_packets: number("usb_packets"),
    sequence: number("sequence"),
    counters: Object.fromEntries(counters.map((name) => [name, number(name)])),
  };
}
