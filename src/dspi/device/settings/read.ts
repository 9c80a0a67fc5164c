// Reading settings by name.
import { Failure } from "../../../core/failure.ts";
import type { Values } from "../../protocol/settings/fields.ts";
import { PARAMETERS } from "../../protocol/settings/parameters.ts";
import { nameOnChip, settingsByName } from "../../protocol/settings/setting-names.ts";
import { addressesOf, channelName, type Setting } from "../../protocol/settings/settings.ts";
import type { Device } from "../device.ts";
import { LiveState, valuesOf } from "./live-state.ts";
import { lacks, tooOld } from "./requests.ts";

export interface SettingReading {
  setting: string;
  values: Values;
}

/** The settings that have these names, or whose names begin with them. With no names, all of them. */
export async function readSettings(device: Device, { names }: { names: string[] }) {
  const live = await LiveState.of(device);
  const all = [...settingsByName(live.chip)];
  const chosen = (names.length > 0 ? names : [""]).flatMap((typed) => {
    const name = nameOnChip(typed, live.chip);
    const found = all.filter(([whole]) => !name || whole === name || whole.startsWith(`${name}.`));
    if (found.length > 0) return found;
    throw new Failure("invalid", `${name}: ${lacks(name, live.chip)}.`, {
      hint: "'dspi get' shows what it has.",
    });
  });
  const supported = new Map<string, Setting>();
  for (const [name, setting] of chosen) {
    if (await live.supports(setting)) supported.set(name, setting);
    else if (names.some((typed) => nameOnChip(typed, live.chip) === name)) throw tooOld(name);
  }
  await live.read([...supported.values()]);
  const readings: SettingReading[] = [...supported].map(([name, setting]) => ({
    setting: name,
    values: valuesOf(live.get(setting)),
  }));
  return { chip: live.chip, readings };
}

/** What each channel is called, such as `{ channel: "output.3", name: "Tweeter" }`. */
export async function readChannelNames(device: Device) {
  const live = await LiveState.of(device);
  const parameter = PARAMETERS.channelName;
  const names = await live.read(addressesOf(parameter, live.chip).map((address) => ({ parameter, address })));
  return {
    channels: names.map((entry) => ({
      channel: channelName(entry.address, live.chip),
      name: String(valuesOf(entry).value),
    })),
  };
}
