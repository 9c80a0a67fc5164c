// What a simulated device holds, in RAM and in flash.
import { type Chip, NAME_SIZE, PEQ_BANDS, range, SLOT_COUNT } from "../protocol/chips.ts";
import type { Dialect } from "../protocol/frames.ts";
import { DEVICE_WIDE } from "../protocol/settings/device-wide.ts";
import { type Values, writeField } from "../protocol/settings/fields.ts";
import { PARAMETERS, type Parameter } from "../protocol/settings/parameters.ts";
import { wiringIn } from "../protocol/settings/pin-rules.ts";
import { isInFormat, recordIn, settingsOf } from "../protocol/settings/settings.ts";
import { DAC_MUTE, WIRING, wiringOf } from "../protocol/settings/wiring.ts";

export interface Memory {
  /** The live state, as a bulk block. */
  live: Buffer;
  slots: (Buffer | null)[];
  names: Buffer[];
  active: number;
  /** The mode (0 for the slot that follows, 1 for the last active one), and a slot. */
  startup: Buffer;
  /** The master volume at start-up, unless presets hold it. */
  storedMasterVolume: number;
  wiringInPresets: boolean;
  /** A bulk block with the wiring at start-up, unless presets hold it. */
  storedWiring: Buffer | null;
  masterVolumeInPresets: boolean;
  uartConfig: Buffer;
  /** Only paged firmware has these two. */
  deviceName: Buffer;
  latency: number;
}

export const DAC_MUTE_OFFSET = DAC_MUTE.offset(0);

export const SAMPLE_RATE = 48_000;
const OUTPUT_PIN_COUNT_OFFSET = 816;
const LG_VOLUME_OFFSET = 4734;
/** Each channel has room for two more bands than can be used. */
const IDLE_BANDS = 2;
/** Where an RP2040 differs from the wiring table. Its third output pin is the PDM one. */
const RP2040_PINS: Record<string, number> = {
  "output.5.pin": 10,
  "mck.pin": 21,
  "i2s.slave-bck-pin": 12,
};

const BULK_FORMATS = { flat: { version: 28, size: 5944 }, paged: { version: 32, size: 6136 } };

function put(bulk: Buffer, parameter: Parameter, address: number, values: Partial<Values>): void {
  const record = recordIn(bulk, { parameter, address });
  for (const field of parameter.fields) writeField(field, record, values[field.name] ?? field.initial);
}

/** The name that a channel has until someone gives it one. It follows the source, or the output's type. */
export function defaultChannelName(chip: Chip, bulk: Buffer, channel: number): string {
  const output = channel - chip.inputs;
  const side = channel % 2 ? "R" : "L";
  const { source, all } = wiringIn({ chip, bulk });
  if (output === chip.outputs - 1) return "PDM";
  if (output >= 0)
    return `${all("outputSlotTypes")[output >> 1] ? "I2S" : "SPDIF"} ${(output >> 1) + 1} ${side}`;
  const names = [
    `USB ${channel + 1}`,
    `SPDIF ${side}`,
    `I2S ${(channel >> 1) + 1} ${side}`,
    `ADAT ${channel + 1}`,
  ];
  return names[source] ?? `SPDIF ${source - 2} ${side}`;
}

function putWiring(bulk: Buffer, chip: Chip): void {
  const isRp2040 = chip.name === "RP2040";
  // The block shows the ADAT input as switched off even on the chip that has none.
  const parameters = [...wiringOf(chip), ...WIRING.filter(({ key }) => key.startsWith("adatInput"))];
  for (const parameter of parameters)
    if (parameter !== DAC_MUTE)
      put(bulk, parameter, 0, isRp2040 ? { value: RP2040_PINS[parameter.name] } : {});
  bulk[OUTPUT_PIN_COUNT_OFFSET] = (chip.outputs >> 1) + 1;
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
  putWiring(bulk, chip);
  for (const setting of settingsOf(chip))
    if (isInFormat(setting, version)) put(bulk, setting.parameter, setting.address, {});
  // No television has reported a volume yet.
  bulk[LG_VOLUME_OFFSET] = 0xff;
  for (const channel of range(channels)) {
    put(bulk, PARAMETERS.channelName, channel, { value: defaultChannelName(chip, bulk, channel) });
    for (const band of range(IDLE_BANDS, PEQ_BANDS)) put(bulk, PARAMETERS.band, (channel << 8) | band, {});
  }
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

export const floats = (...values: number[]) => Buffer.from(Float32Array.of(...values).buffer);

export function paddedName(name: Buffer | string): Buffer {
  const padded = Buffer.alloc(NAME_SIZE);
  Buffer.from(name).copy(padded, 0, 0, NAME_SIZE - 1);
  return padded;
}

/** A device fresh from its first flashing, but with its UART on. */
export const newMemory = (dialect: Dialect, chip: Chip): Memory => ({
  live: factoryBlock(dialect, chip),
  slots: range(SLOT_COUNT).map(() => null),
  names: range(SLOT_COUNT).map((index) => paddedName(index === 0 ? "Default" : "")),
  active: 0,
  startup: Buffer.of(0, 0),
  storedMasterVolume: -20,
  masterVolumeInPresets: false,
  wiringInPresets: true,
  storedWiring: null,
  uartConfig: Buffer.of(1, 16, 17, 0, 0x00, 0xc2, 0x01, 0x00),
  deviceName: paddedName(""),
  latency: Number(DEVICE_WIDE.latency.fields[0]?.initial),
});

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
    ...newMemory(dialect, chip),
    slots: range(SLOT_COUNT).map((index) => presets[index] ?? null),
    names: range(SLOT_COUNT).map((index) => paddedName(Object.keys(SAMPLE_PRESETS)[index] ?? "")),
  };
}
