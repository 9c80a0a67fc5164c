// A preset from the other chip. The subwoofer's PDM output is the last on both, so its number differs.
import { type Chip, RP2040, RP2350 } from "../../protocol/chips.ts";
import { settingNamed } from "../../protocol/settings/setting-names.ts";
import type { SettingRequest } from "./requests.ts";

/** The number of the output in a setting's name. */
const OUTPUT = /(?<=^output\.|^route\.\d+\.)\d+/;
const PDM_SWAP = new Map([
  [RP2040.outputs, RP2350.outputs],
  [RP2350.outputs, RP2040.outputs],
]);

/**
 * Swaps the two chips' numbers for PDM. So PDM goes to PDM, and the S/PDIF output that has PDM's number on the
 * smaller chip goes to an output which that chip lacks.
 */
const swapPdm = (name: string) =>
  name.replace(OUTPUT, (number) => String(PDM_SWAP.get(Number(number)) ?? number));

function swapPdmBits(mask: number): number {
  const [small, large] = [1 << (RP2040.outputs - 1), 1 << (RP2350.outputs - 1)];
  return Boolean(mask & small) === Boolean(mask & large) ? mask : mask ^ small ^ large;
}

/** The requests of a file that was written for the chip called `from`, as they apply to `chip`. */
export function onChip(
  requests: SettingRequest[],
  from: Chip["name"] | undefined,
  chip: Chip,
): SettingRequest[] {
  if (from === undefined || from === chip.name) return requests;
  const source = from === RP2040.name ? RP2040 : RP2350;
  return requests.flatMap((request) => {
    // The Consoles pad their lists to the larger chip's length.
    if (
      settingNamed(request.setting, RP2350)?.parameter.role === "wiring" &&
      !settingNamed(request.setting, source)
    )
      return [];
    const { value } = request.values;
    const isMask = settingNamed(request.setting, chip)?.parameter.fields[0]?.bits === "output";
    const values = isMask && Number.isInteger(value) ? { value: swapPdmBits(Number(value)) } : request.values;
    const setting = swapPdm(request.setting);
    // The device has an output of that number, so the bare name would seem to be about that one.
    const isRenumbered = setting !== request.setting && source === RP2350;
    const part =
      request.part && isRenumbered && !settingNamed(setting, chip)
        ? `the file's S/PDIF output ${RP2040.outputs}`
        : request.part;
    return { ...request, setting, values, part, nameInFile: request.setting };
  });
}
