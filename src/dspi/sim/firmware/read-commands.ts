// The simulated firmware's answers to GETs that are not about a parameter.
import { clashingOutputs, range } from "../../protocol/chips.ts";
import { FLAT_STATUS, type READS } from "../../protocol/commands/operations.ts";
import { Status } from "../../protocol/commands/status.ts";
import { PARAMETERS } from "../../protocol/settings/parameters.ts";
import { addressesOf, recordIn } from "../../protocol/settings/settings.ts";
import type { Core } from "../core.ts";
import { DAC_MUTE_OFFSET, floats } from "../memory.ts";
import { cpuLoads } from "./health-commands.ts";
import type { Answer } from "./parameter-commands.ts";

export const SIM_SERIAL = "51AB0000000000D5";
const FULL_SCALE = 32_767;

const u16 = (value: number) => [value & 0xff, (value >> 8) & 0xff];
const u32 = (value: number) => [...u16(value), ...u16(value >> 16)];
const isFlat = (core: Core) => core.model.dialect === "flat";

/** A slowly swelling signal on the first two inputs, taken through the preamps, routes, output gains and volumes. */
function levels(core: Core): Buffer {
  const { live } = core.memory;
  const { inputs, outputs } = core.model.chip;
  const gainAt = (offset: number) => 10 ** (live.readFloatLE(offset) / 20);
  const signal = (input: number) =>
    core.model.audio && input < 2 ? 0.35 + 0.25 * Math.sin(performance.now() / 400 + input) : 0;
  const volume = live[PARAMETERS.mute.offset(0)]
    ? 0
    : gainAt(PARAMETERS.masterVolume.offset(0)) * gainAt(PARAMETERS.volume.offset(0));
  const inputPeaks = range(inputs).map((input) => signal(input) * gainAt(PARAMETERS.preamp.offset(input)));
  const outputPeaks = range(outputs).map((output) => {
    if (!live[PARAMETERS.outputEnabled.offset(output)] || live[PARAMETERS.outputMute.offset(output)])
      return 0;
    const mixed = inputPeaks.reduce((sum, peak, input) => {
      const route = PARAMETERS.route.offset((input << 8) | output);
      return sum + (live[route] ? peak * gainAt(route + 4) : 0);
    }, 0);
    return mixed * gainAt(PARAMETERS.outputGain.offset(output)) * volume;
  });
  // On USB input an RP2040's meters read twice the level. Above full scale they wrap round.
  const isDoubled = core.model.chip.name === "RP2040" && live[PARAMETERS.source.offset(0)] === 0;
  const peaks = [...inputPeaks, ...outputPeaks].map((peak) => (isDoubled ? 2 * peak : peak));
  for (const [channel, peak] of peaks.entries()) if (peak > 1) core.clipBits |= 1 << channel;
  return Buffer.from([
    ...peaks.flatMap((peak) => u16((isDoubled ? peak : Math.min(1, peak)) * FULL_SCALE)),
    ...cpuLoads(core),
    ...u32(core.clipBits),
    2,
  ]);
}

type Reader = (core: Core, value: number) => Answer;

export const READERS: Record<Exclude<keyof typeof READS, "lastResult" | "system" | "usbAudio">, Reader> = {
  protocol: () => Buffer.from([...Buffer.from("DSPi"), 1, 0, 12, 0, ...u16(64), ...u16(256), ...u32(0)]),
  platform: (core) => {
    const { platformId, outputs } = core.model.chip;
    return isFlat(core)
      ? Buffer.of(platformId, 1, 0x16, outputs)
      : Buffer.of(platformId, 1, 0x17, outputs, 1, 7, 0);
  },
  serial: () => Buffer.from(SIM_SERIAL),
  flatStatus: (core, selector) => (selector === FLAT_STATUS.levels ? levels(core) : Buffer.alloc(4)),
  levels,
  slotName: (core, index) => core.memory.names[index] ?? (isFlat(core) ? Status.ERROR : Status.ADDRESS),
  activeSlot: ({ memory }) => Buffer.of(memory.active),
  directory: ({ memory }) => {
    const occupied = memory.slots.reduce((bits, slot, index) => bits | (slot ? 1 << index : 0), 0);
    return Buffer.from([
      ...u16(occupied),
      ...memory.startup,
      memory.active,
      Number(memory.wiringInPresets),
      Number(memory.masterVolumeInPresets),
    ]);
  },
  startup: (core) => Buffer.from([...core.memory.startup, ...(isFlat(core) ? [core.memory.active] : [])]),
  bulk: ({ memory: { live } }) => {
    // The block repeats the first preamp in its oldest section.
    live.copy(live, 16, PARAMETERS.preamp.offset(0), PARAMETERS.preamp.offset(1));
    return live;
  },
  outputClash: ({ model, memory }, output) =>
    Buffer.of(
      Number(
        clashingOutputs(model.chip, output).some(
          (other) => memory.live[PARAMETERS.outputEnabled.offset(other)],
        ),
      ),
    ),
  storedMasterVolume: ({ memory }) => floats(memory.storedMasterVolume),
  masterVolumeMode: ({ memory }) => Buffer.of(Number(memory.masterVolumeInPresets)),
  wiringMode: ({ memory }) => Buffer.of(Number(memory.wiringInPresets)),
  secondCoreMode: ({ model: { chip }, memory }) => {
    const isOn = (output: number) => memory.live[PARAMETERS.outputEnabled.offset(output)];
    const pdm = chip.outputs - 1;
    return Buffer.of(isOn(pdm) ? 1 : clashingOutputs(chip, pdm).some(isOn) ? 2 : 0);
  },
  bandBypass: (core, address) => {
    const parameter = PARAMETERS.band;
    if (!addressesOf(parameter, core.model.chip).includes(address))
      return isFlat(core) ? Status.ERROR : Status.ADDRESS;
    return recordIn(core.memory.live, { parameter, address }).subarray(1, 2);
  },
  firstPreamp: ({ memory }) => recordIn(memory.live, { parameter: PARAMETERS.preamp, address: 0 }),
  dacMute: ({ memory }) => memory.live.subarray(DAC_MUTE_OFFSET, DAC_MUTE_OFFSET + 16),
  uartConfig: ({ memory }) => memory.uartConfig,
  portStatus: ({ memory, uartResult }) =>
    Buffer.of(uartResult, memory.uartConfig.readUInt8(0), 0, 0, 1, 0, 0, 0),
};
