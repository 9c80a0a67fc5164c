// A preset from the other chip. The subwoofer's PDM output is the last on both, so its number differs.
import { type Chip, RP2040, RP2350 } from "../../protocol/chips.ts";
import { settingNamed } from "../../protocol/settings/setting-names.ts";
import type { SettingRequest } from "./requests.ts";

/** The number of the output in a setting's name. */
const OUTPUT = /(?<=^output\.|^route\.\d+\.)\d+/;
/** There is a pin for each pair of outputs, and then one for PDM. */
const OUTPUT_PIN = /(?<=^io\.outputPins\.)\d+/;

const pdmNumber = (pattern: RegExp, { outputs }: Chip) => (pattern === OUTPUT ? outputs : (outputs + 1) / 2);

/**
 * Swaps the two chips' numbers for PDM. So PDM goes to PDM, and the S/PDIF output that has PDM's number on the
 * smaller chip goes to an output which that chip lacks.
 */
function swapPdm(name: string): string {
  return [OUTPUT, OUTPUT_PIN].reduce((renamed, pattern) => {
    const [small, large] = [pdmNumber(pattern, RP2040), pdmNumber(pattern, RP2350)];
    return renamed.replace(pattern, (number) =>
      String({ [small]: large, [large]: small }[Number(number)] ?? number),
    );
  }, name);
}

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
    if (request.setting.startsWith("io.") && !settingNamed(request.setting, source)) return [];
    const { value } = request.values;
    const isMask = settingNamed(request.setting, chip)?.parameter.fields[0]?.bits === "output";
    const values = isMask && Number.isInteger(value) ? { value: swapPdmBits(Number(value)) } : request.values;
    return { ...request, setting: swapPdm(request.setting), values, nameInFile: request.setting };
  });
}
