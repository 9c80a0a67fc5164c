// From the names that `settingName` gives back to their settings.
import type { Chip } from "../chips.ts";
import { DEVICE_WIDE } from "./device-wide.ts";
import { type Setting, settingName, settingsOf } from "./settings.ts";
import { wiringOf } from "./wiring.ts";

const byChip = new Map<Chip, Map<string, Setting>>();

export function settingsByName(chip: Chip): Map<string, Setting> {
  let named = byChip.get(chip);
  if (!named) {
    const ofBoard = [...Object.values(DEVICE_WIDE), ...wiringOf(chip)];
    const all = [...settingsOf(chip), ...ofBoard.map((parameter) => ({ parameter, address: 0 }))];
    named = new Map(all.map((setting) => [settingName(setting, chip), setting]));
    byChip.set(chip, named);
  }
  return named;
}

/** `pdm` stands for the last output, whose number depends on the chip. */
export const nameOnChip = (name: string, chip: Chip) => name.replace(/\.pdm(?=\.|$)/, `.${chip.outputs}`);

export const settingNamed = (name: string, chip: Chip) => settingsByName(chip).get(nameOnChip(name, chip));
