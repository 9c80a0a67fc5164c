// What a simulated device holds, in RAM and in flash.
import { type Chip, range, SLOT_COUNT } from "../protocol/chips.ts";
import { type Values, writeField } from "../protocol/fields.ts";
import type { Dialect } from "../protocol/frames.ts";
import { PARAMETERS, type Parameter } from "../protocol/parameters.ts";
import { isInFormat, recordIn, settingsOf } from "../protocol/settings.ts";
import { DAC_MUTE, wiringOf } from "../protocol/wiring.ts";

export interface Memory {
  /** The live state, as a bulk block. */
  live: Buffer;
  slots: (Buffer | null)[];
  names: Buffer[];
  active: number;
  startup: Buffer;
  masterVolumeInPresets: boolean;
  uartConfig: Buffer;
}

export const DAC_MUTE_OFFSET = DAC_MUTE.offset(0);

const BULK_FORMATS = { flat: { version: 28, size: 5944 }, paged: { version: 32, size: 6136 } };

function put(bulk: Buffer, parameter: Parameter, address: number, values: Values): void {
  const record = recordIn(bulk, { parameter, address });
  for (const field of parameter.fields) writeField(field, record, values[field.name] ?? field.initial);
}

function channelName({ inputs, outputs }: Chip, channel: number): string {
  const output = channel - inputs;
  if (output < 0) return `USB ${channel + 1}`;
  return output === outputs - 1 ? "PDM" : `SPDIF ${(output >> 1) + 1} ${output % 2 ? "R" : "L"}`;
}

export function factoryBlock(dialect: Dialect, chip: Chip): Buffer {
  const { version, size } = BULK_FORMATS[dialect];
  const channels = chip.inputs + chip.outputs;
  const bulk = Buffer.alloc(size);
  bulk.set([
    version,
    chip.platformId,
    channels,
    chip.outputs,
    chip.inputs,
    12,
    size & 0xff,
    size >> 8,
    1,
    0,
    1,
    0,
  ]);
  for (const wire of wiringOf(chip)) put(bulk, wire, 0, {});
  for (const setting of settingsOf(chip))
    if (isInFormat(setting, version)) put(bulk, setting.parameter, setting.address, {});
  for (const channel of range(channels))
    put(bulk, PARAMETERS.channelName, channel, { value: channelName(chip, channel) });
  for (const side of [0, 1]) {
    put(bulk, PARAMETERS.outputEnabled, side, { value: true });
    put(bulk, PARAMETERS.route, (side << 8) | side, { enabled: true });
  }
  return bulk;
}

const SAMPLE_PRESETS: Record<string, { preamp: number; bands: Values[] }> = {
  flat: { preamp: 0, bands: [] },
  vocal: {
    preamp: -3,
    bands: [
      { type: 5, freq: 90 },
      { type: 1, freq: 300, q: 1, gain: -2 },
      { type: 1, freq: 2800, q: 1.2, gain: 3 },
    ],
  },
  bass: { preamp: -6, bands: [{ type: 2, freq: 105, gain: 6 }] },
};

export function paddedName(name: Buffer | string): Buffer {
  const padded = Buffer.alloc(32);
  Buffer.from(name).copy(padded, 0, 0, 31);
  return padded;
}

/** A device with the slots `flat`, `vocal` and `bass`, and its UART on. */
export function sampleMemory(dialect: Dialect, chip: Chip): Memory {
  const presets = Object.values(SAMPLE_PRESETS).map(({ preamp, bands }) => {
    const bulk = factoryBlock(dialect, chip);
    for (const input of [0, 1]) {
      put(bulk, PARAMETERS.preamp, input, { value: preamp });
      for (const [band, values] of bands.entries()) put(bulk, PARAMETERS.band, (input << 8) | band, values);
    }
    return bulk;
  });
  return {
    live: factoryBlock(dialect, chip),
    slots: range(SLOT_COUNT).map((index) => presets[index] ?? null),
    names: range(SLOT_COUNT).map((index) => paddedName(Object.keys(SAMPLE_PRESETS)[index] ?? "")),
    active: 0,
    startup: Buffer.of(0, 0),
    masterVolumeInPresets: false,
    uartConfig: Buffer.of(1, 16, 17, 0, 0x00, 0xc2, 0x01, 0x00),
  };
}
