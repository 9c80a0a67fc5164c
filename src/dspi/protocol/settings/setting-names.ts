// From the names that `settingName` gives back to their settings.
import { type Chip, range } from "../chips.ts";
import { DEVICE_WIDE } from "./device-wide.ts";
import { type Setting, settingName, settingsOf } from "./settings.ts";
import { WIRING, wiringOf } from "./wiring.ts";

const byChip = new Map<Chip, Map<string, Setting>>();

export function settingsByName(chip: Chip): Map<string, Setting> {
  let named = byChip.get(chip);
  if (!named) {
    const ofBoard = [...Object.values(DEVICE_WIDE), ...wiringOf(chip)];
    const all = [...settingsOf(chip), ...ofBoard.map((parameter) => ({ parameter, address: 0 }))];
    named = new Map(all.map((setting) => [settingName(setting, chip), setting]));
    // The second output of a pair has the pin and the type of the first.
    for (const output of range(chip.outputs >> 1).map((pair) => 2 * pair + 1))
      for (const shared of ["pin", "type"])
        named.set(`output.${output + 1}.${shared}`, named.get(`output.${output}.${shared}`) as Setting);
    byChip.set(chip, named);
  }
  return named;
}

/** The wiring also answers to its place in a preset file, such as `io.outputPins.1`. Undo logs hold such names. */
const BY_PLACE_IN_FILE = new Map(
  WIRING.map(({ key, index, name }) => [
    `io.${key.toLowerCase()}${index === undefined ? "" : `.${index + 1}`}`,
    name,
  ]),
);

/** `pdm` stands for the last output, whose number depends on the chip. */
export const nameOnChip = (name: string, chip: Chip) =>
  BY_PLACE_IN_FILE.get(name.toLowerCase()) ?? name.replace(/\.pdm(?=\.|$)/, `.${chip.outputs}`);

export const settingNamed = (name: string, chip: Chip) => settingsByName(chip).get(nameOnChip(name, chip));
