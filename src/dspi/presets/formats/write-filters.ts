// Writing the live state as filter text, in the form that the macOS Console exports.
import { printable } from "../../../core/text.ts";
import type { SettingReading } from "../../device/settings/read.ts";
import { type Chip, CROSSOVER_BANDS, PEQ_BANDS, range } from "../../protocol/chips.ts";
import { FILTER_TYPES, LINKWITZ_TRANSFORM } from "../../protocol/filters/filter-types.ts";
import { type Band, FLAT_BAND } from "../../protocol/filters/response.ts";
import { hasGain, hasQ } from "../../protocol/settings/limits.ts";

/** By wire number. A crossover's code is its name, such as LR4HP. */
const CODES = "OFF PK LS HS LP HP NT AP AP1 LS1 HS1 LT LP1 HP1".split(" ");

/** With three decimals, a frequency could be taken for one with a thousands mark. */
const hertz = (hz: number) => `${String(hz).replace(/\.\d{3}$/, "$&0")} Hz`;

function bandText({ type, freq, gain, q, qp, bypass }: Band): string {
  if (type === 0) return "OFF";
  const code = CODES[type] ?? FILTER_TYPES[type]?.replace(/sel|-/g, "").toUpperCase();
  return [
    `ON  ${code}  Fc ${hertz(freq)}`,
    hasGain(type) && `Gain ${gain} dB`,
    (hasQ(type) || q !== FLAT_BAND.q) && `Q ${q}`,
    type === LINKWITZ_TRANSFORM && `Fp ${hertz(gain)}${qp ? `  Qp ${qp}` : ""}`,
    bypass && "[Bypassed]",
  ]
    .filter(Boolean)
    .join("  ");
}

/** `readings` are all the settings of the inputs and outputs. */
export function filterTextOf(readings: SettingReading[], chip: Chip): string {
  const values = new Map(readings.map(({ setting, values }) => [setting, values]));
  const section = (kind: "Input" | "Output", index: number) => {
    const read = (name: string) => values.get(`${kind.toLowerCase()}.${index + 1}.${name}`);
    const bank = (word: string, name: string, count: number) =>
      range(count, 1).map(
        (number) => `${word} ${String(number).padStart(2)}: ${bandText(read(`${name}.${number}`) as Band)}`,
      );
    const name = printable(String(read("name")?.value ?? "")).replace(/[[\]]/g, "");
    const filters = bank("Filter", "band", PEQ_BANDS);
    if (kind === "Input")
      return [`[Input ${index}: ${name}]`, `Preamp ${read("preamp")?.value} dB`, ...filters];
    const state = read("enabled")?.value ? "Enabled" : "Disabled";
    return [
      `[Output ${index}: ${name} (${state})]`,
      ...filters,
      ...bank("Xover ", "crossover", CROSSOVER_BANDS),
    ];
  };
  return [
    ["# DSPi Console Filter Settings", `# Exported: ${new Date().toISOString()}`, "# Format: 2"],
    ...range(chip.inputs).map((index) => section("Input", index)),
    ...range(chip.outputs).map((index) => section("Output", index)),
  ]
    .map((lines) => `${lines.join("\n")}\n`)
    .join("\n");
}
