// The names that `dspi get` and `dspi set` take.
import { Failure } from "../../core/failure.ts";
import { RP2350, range } from "../protocol/chips.ts";
import type { Field } from "../protocol/settings/fields.ts";
import { PARAMETERS, type Parameter } from "../protocol/settings/parameters.ts";
import { nameOnChip, settingsByName } from "../protocol/settings/setting-names.ts";
import { labelOf, parameterNamed } from "./readable.ts";

/** A setting or one field of it. For `get`, `setting` may also be the start of several names. */
export interface SettingTarget {
  setting: string;
  field?: string | undefined;
}

const ALL = [...settingsByName(RP2350)];
const FIELD_ALIASES = new Map(Object.entries({ fc: "freq", frequency: "freq" }));

/** `1,2` or `3-6`, or nothing if it is neither. */
export function numbersIn(list: string): number[] | undefined {
  if (!/^\d{1,2}(-\d{1,2})?(,\d{1,2}(-\d{1,2})?)*$/.test(list)) return undefined;
  return list.split(",").flatMap((item) => {
    const [first = 0, last = first] = item.split("-").map(Number);
    return range(Math.abs(last - first) + 1, Math.min(first, last));
  });
}

/** A Linkwitz transform's target frequency, which the record holds where other bands have their gain. */
const FP: Field = { name: "fp", at: 12, type: "f32", unit: "Hz", initial: 0 };

export function fieldOf(parameter: Parameter, word: string): Field | undefined {
  if (parameter === PARAMETERS.band && word === "fp") return FP;
  const wanted = (FIELD_ALIASES.get(word) ?? word).toLowerCase();
  return parameter.fields.find(
    ({ name, label }) => name !== "value" && [label, name.toLowerCase()].includes(wanted),
  );
}

function targetOf(name: string): SettingTarget | undefined {
  const onLargest = nameOnChip(name, RP2350);
  if (ALL.some(([whole]) => whole === onLargest || whole.startsWith(`${onLargest}.`)))
    return { setting: name };
  const [, setting = "", field = ""] = /^(.*)\.([^.]*)$/.exec(name) ?? [];
  const parameter = parameterNamed(setting);
  const found = parameter && fieldOf(parameter, field);
  return found && { setting, field: labelOf(found) };
}

/** `output.1,2.gain` names two settings. `preamp` and `band.N` are short for those of inputs 1 and 2. */
export function findTargets(typed: string): SettingTarget[] | undefined {
  const parts = typed
    .toLowerCase()
    .replaceAll("_", "-")
    .replace(/^(?=preamp$|band\b)/, "input.1,2.")
    .split(".");
  if (parts.length > 5 || parts.filter(numbersIn).length > 2) return undefined;
  const names = parts.reduce<string[]>(
    (starts, part) =>
      starts.flatMap((start) =>
        [...new Set<number | string>(numbersIn(part) ?? [part])].map((end) => `${start}.${end}`),
      ),
    [""],
  );
  const targets = names.map((name) => targetOf(name.slice(1)));
  return targets.every((target) => target !== undefined) ? targets : undefined;
}

/** Each kind of setting, with N for a number. */
export const parametersByPattern = () =>
  new Map(ALL.map(([name, { parameter }]) => [name.replace(/\.\d+/g, ".N"), parameter]));

export function unknownSetting(typed: string): Failure {
  const words = typed
    .toLowerCase()
    .split(/[^a-z]+/)
    .filter((word) => word.length > 2)
    .map((word) => word.slice(0, 4));
  const near = [...parametersByPattern().keys()].filter(
    (name) => words.length > 0 && words.every((word) => name.includes(word)),
  );
  return new Failure("invalid", `There is no setting called "${typed}".`, {
    hint: `${near.length > 0 ? `Perhaps ${near.slice(0, 6).join(", ")}, counting from 1. ` : ""}'dspi get --list' shows them all.`,
  });
}
