// The settings that no slot holds, as one plain object that can be kept in a file.
import { DEVICE_WIDE } from "../protocol/settings/device-wide.ts";
import type { Field, Value, Values } from "../protocol/settings/fields.ts";
import type { Parameter } from "../protocol/settings/parameters.ts";
import { DAC_MUTE } from "../protocol/settings/wiring.ts";
import type { Device } from "./device.ts";
import { changeSettings } from "./settings/change.ts";
import { LiveState, valuesOf } from "./settings/live-state.ts";
import type { UndoLog } from "./settings/undo-log.ts";

/** What the firmware lacks is left out. */
export interface DeviceWideSettings {
  name?: string;
  latency_ms?: number;
  wiring_persistence?: "device" | "preset";
  master_volume_persistence?: "device" | "preset";
  /** With the keys of a preset file's `io.dacHwMute`. */
  dac_mute?: Values;
}

const PARAMETER_OF: Record<keyof DeviceWideSettings, Parameter> = {
  name: DEVICE_WIDE.name,
  latency_ms: DEVICE_WIDE.latency,
  wiring_persistence: DEVICE_WIDE.wiringMode,
  master_volume_persistence: DEVICE_WIDE.masterVolumeMode,
  dac_mute: DAC_MUTE,
};

function meaningsOf({ fields }: Parameter): readonly unknown[] | undefined {
  const { standsFor, choices } = fields[0] as Field;
  return standsFor ?? choices;
}

export async function readDeviceWide(device: Device): Promise<DeviceWideSettings> {
  const live = await LiveState.of(device);
  const settings: Record<string, unknown> = {};
  for (const [key, parameter] of Object.entries(PARAMETER_OF)) {
    const setting = { parameter, address: 0 };
    if (!(await live.supports(setting))) continue;
    await live.read([setting]);
    const values = valuesOf(live.get(setting));
    const meanings = meaningsOf(parameter);
    settings[key] = meanings ? meanings[Number(values.value)] : (values.value ?? values);
  }
  return settings;
}

/** Writes those that are given and differ, in one transaction. The result's `lacking` names any that the firmware lacks. */
export function writeDeviceWide(
  device: Device,
  { settings, dryRun }: { settings: DeviceWideSettings; dryRun?: boolean | undefined },
  undoLog?: UndoLog,
) {
  const requests = Object.entries(PARAMETER_OF).flatMap(([key, parameter]) => {
    const given = settings[key as keyof DeviceWideSettings];
    if (given === undefined) return [];
    const value = meaningsOf(parameter)?.indexOf(given) ?? (given as Value);
    const values = parameter === DAC_MUTE ? (given as Values) : { value };
    return { setting: parameter.name, values, where: key, part: parameter.name };
  });
  return changeSettings(device, { requests, label: "set the device-wide settings", dryRun }, undoLog);
}
