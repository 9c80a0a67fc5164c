// What a load, a factory reset and a power cycle do to the live state.

import { clamp } from "../../../core/clamp.ts";
import { range } from "../../protocol/chips.ts";
import { MAX_Q, MIN_FREQUENCY, MIN_Q, maxFrequency } from "../../protocol/filters/filter-types.ts";
import { PARAMETERS, type Parameter } from "../../protocol/settings/parameters.ts";
import { addressesOf, recordIn } from "../../protocol/settings/settings.ts";
import { DAC_MUTE, WIRING } from "../../protocol/settings/wiring.ts";
import { factoryBlock, type Memory, SAMPLE_RATE } from "../memory.ts";
import type { Model } from "../model.ts";

const { band, channelDelay, masterVolume, mute, outputDelay, source, volume } = PARAMETERS;

function copy(from: Buffer, to: Buffer, parameters: readonly Parameter[]): void {
  for (const parameter of parameters) recordIn(from, { parameter, address: 0 }).copy(to, parameter.offset(0));
}

export function clampBands({ chip }: Model, live: Buffer): void {
  for (const address of addressesOf(band, chip)) {
    const record = recordIn(live, { parameter: band, address });
    const type = record.readUInt8(0);
    if (type === 0 || type > 13 || record[1]) continue;
    record.writeFloatLE(clamp(record.readFloatLE(4), MIN_FREQUENCY, maxFrequency(type, SAMPLE_RATE)), 4);
    record.writeFloatLE(clamp(record.readFloatLE(8), MIN_Q, MAX_Q), 8);
  }
}

/**
 * Replaces the live state with a preset, or with the factory's, apart from what presets do not hold.
 * A preset's source is left for the caller, since the firmware switches to it in a later step.
 */
export function restore(
  model: Model,
  memory: Memory,
  preset: Buffer | null,
  withMasterVolume: boolean,
): void {
  const { live } = memory;
  const { inputs, outputs } = model.chip;
  const before = Buffer.from(live);
  (preset ?? factoryBlock(model.dialect, model.chip)).copy(live);
  copy(before, live, memory.wiringInPresets ? [DAC_MUTE] : WIRING);
  copy(before, live, preset ? [mute, source] : [volume]);
  if (!withMasterVolume) copy(before, live, [masterVolume]);
  if (preset) live.writeFloatLE(Math.floor(live.readFloatLE(volume.offset(0))), volume.offset(0));
  for (const address of range(outputs))
    recordIn(live, { parameter: outputDelay, address }).copy(live, channelDelay.offset(inputs + address));
  clampBands(model, live);
}

/** Forgets all that was only in RAM, and starts with `preset`. */
export function boot(model: Model, memory: Memory, preset: Buffer | null): void {
  const fresh = factoryBlock(model.dialect, model.chip);
  if (memory.storedWiring) copy(memory.storedWiring, fresh, WIRING);
  copy(memory.live, fresh, [DAC_MUTE]);
  fresh.writeFloatLE(memory.storedMasterVolume, masterVolume.offset(0));
  fresh.copy(memory.live);
  restore(model, memory, preset, memory.masterVolumeInPresets);
}
