// Writing the live state as a `.dspipreset`.
import { VERSION } from "../../../core/version.ts";
import type { DeviceStatus } from "../../device/diagnostics/status.ts";
import { settingValue, valuesOf } from "../../device/settings/live-state.ts";
import type { Snapshot } from "../../device/settings/snapshot.ts";
import { type Chip, CROSSOVER_BANDS, chipNamed, PEQ_BANDS, range } from "../../protocol/chips.ts";
import type { Values } from "../../protocol/settings/fields.ts";
import { settingNamed } from "../../protocol/settings/setting-names.ts";
import { isInFormat, recordIn } from "../../protocol/settings/settings.ts";
import { DAC_MUTE, wiringOf } from "../../protocol/settings/wiring.ts";
import { channelId, DOCUMENT_KEYS, LIMITER_KEYS, placeOf, SCHEMA_VERSION } from "./document-keys.ts";

/** The values of a setting, or nothing if this device lacks it. */
type Read = (name: string) => Values | undefined;

function blockOf(read: Read, keys: Record<string, string>): object | null {
  const entries = Object.entries(keys).map(([key, entry]) => {
    const { setting, field } = placeOf(entry);
    return [key, read(setting)?.[field]];
  });
  return entries.some(([, value]) => value !== undefined) ? Object.fromEntries(entries) : null;
}

function channelOf(read: Read, chip: Chip, eqChannel: number): object {
  const isOutput = eqChannel >= chip.inputs;
  const index = isOutput ? eqChannel - chip.inputs : eqChannel;
  const channel = `${isOutput ? "output" : "input"}.${index + 1}`;
  const value = (name: string) => read(`${channel}.${name}`)?.value;
  const bank = (kind: string, count: number) =>
    range(count, 1).map((number) => {
      const { type, freq, q, gain, qp, bypass } = read(`${channel}.${kind}.${number}`) ?? {};
      return { type, freqHz: freq, q, gain, qp: qp || 0.707, bypass };
    });
  return {
    channelId: channelId(isOutput, index),
    name: value("name"),
    isOutput,
    eqChannel,
    [isOutput ? "outputIndex" : "inputIndex"]: index,
    delayMs: value("channel-delay"),
    outputDelayMs: value("delay"),
    gainDb: value("gain") ?? 0,
    muted: value("mute") ?? false,
    enabled: value("enabled") ?? true,
    eq: bank("band", PEQ_BANDS),
    crossover: bank("crossover", isOutput ? CROSSOVER_BANDS : 0),
    limiter: blockOf((name) => read(`${channel}.${name}`), LIMITER_KEYS) ?? undefined,
  };
}

function ioOf(read: Read, chip: Chip): object {
  const io: Record<string, unknown> = {};
  for (const wire of wiringOf(chip)) {
    const values = read(wire.name);
    const value = wire === DAC_MUTE ? values : wire.meanings[Number(values?.value)];
    if (value === undefined) continue;
    io[wire.key] = wire.index === undefined ? value : [...((io[wire.key] as unknown[]) ?? []), value];
  }
  return io;
}

export function documentOf(snapshot: Snapshot, status: DeviceStatus, name: string): object {
  const bulk = Buffer.from(snapshot.bulk, "hex");
  const chip = chipNamed(status.chip) as Chip;
  const read: Read = (settingName) => {
    const setting = settingNamed(settingName, chip);
    return setting && isInFormat(setting, bulk.readUInt8(0))
      ? valuesOf(settingValue(setting, recordIn(bulk, setting)))
      : undefined;
  };
  const blocks = Object.fromEntries(
    Object.entries(DOCUMENT_KEYS).map(([block, keys]) => [block, blockOf(read, keys)]),
  );
  return {
    schemaVersion: SCHEMA_VERSION,
    meta: {
      name,
      savedUtc: new Date().toISOString(),
      appVersion: `dspi ${VERSION}`,
      platform: chip.name,
      firmwareVersion: status.firmware,
      wireFormatVersion: bulk[0],
      inputChannelCount: chip.inputs,
      outputChannelCount: chip.outputs,
      masterVolumeMode: Number(snapshot.masterVolumeInPresets),
    },
    ...blocks,
    global: {
      inputPreampsDb: range(chip.inputs, 1).map((input) => read(`input.${input}.preamp`)?.value),
      ...blocks.global,
    },
    channels: range(chip.inputs + chip.outputs).map((channel) => channelOf(read, chip, channel)),
    matrix: range(chip.inputs).flatMap((input) =>
      range(chip.outputs).map((output) => {
        const { enabled, invert, gain } = read(`route.${input + 1}.${output + 1}`) ?? {};
        return { input, output, enabled, invert, gainDb: gain };
      }),
    ),
    io: ioOf(read, chip),
  };
}
