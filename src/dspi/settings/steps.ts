// Reading `up [STEP]`, `down [STEP]` and `toggle`.
import type { Step } from "../device/settings/steps.ts";
import type { Field } from "../protocol/settings/fields.ts";
import type { Parameter } from "../protocol/settings/parameters.ts";
import { BadText } from "./numbers.ts";

const SEMITONE = 2 ** (1 / 12);

/** The size of a step that gives none. A frequency moves by a semitone instead. */
function usualStep(parameter: Parameter, field: Field): number {
  if (parameter.role === "delay" || field.name === "q") return 0.1;
  return field.unit === "%" ? 5 : 1;
}

const isSwitch = ({ type, standsFor }: Field) => type === "flag" || standsFor?.includes(true);

/** Where no field is named: the gain of a band or route, or its switch. */
const usualField = ({ fields }: Parameter, names: string[]) =>
  fields.find(({ name }) => names.includes(name));

/** Gives nothing for text that is no step. `parseAmount` reads a number in the field's unit. */
export function parseStep(
  parameter: Parameter,
  named: Field | undefined,
  text: string,
  parseAmount: (field: Field, text: string) => number,
): Step | undefined {
  const [, word, amount] = /^(up|down|toggle)(?: +(\S.*))?$/.exec(text.trim().toLowerCase()) ?? [];
  if (!word || named?.type === "text") return undefined;
  if (word === "toggle") {
    const field = named ?? usualField(parameter, ["enabled", "bypass"]);
    if (!field || !isSwitch(field) || amount)
      throw new BadText('only a switch can toggle; a number takes "up" or "down"');
    return { field: field.name, toggles: true };
  }
  const field = named ?? usualField(parameter, ["gain"]);
  if (!field || !parameter.fields.includes(field) || !(field.type === "f32" || field.scale))
    throw new BadText(
      `only a number can go ${word}${field && isSwitch(field) ? '; a switch takes "toggle"' : ""}`,
    );
  const sign = word === "up" ? 1 : -1;
  if (!amount && field.unit === "Hz") return { field: field.name, times: SEMITONE ** sign };
  const size = amount ? parseAmount(field, amount) : usualStep(parameter, field);
  if (!(size > 0)) throw new BadText(`a step is a number above zero, such as: ${word} 2`);
  return { field: field.name, plus: sign * size };
}
