// The values that `dspi set` takes, read by the parameter table.
import { Failure } from "../../core/failure.ts";
import type { SettingRequest } from "../device/settings/requests.ts";
import { filterType } from "../presets/formats/filter-line.ts";
import { range } from "../protocol/chips.ts";
import { FIRST_CROSSOVER_TYPE, MAX_Q, MIN_FREQUENCY, MIN_Q } from "../protocol/filters/filter-types.ts";
import { bitCount, type Field, type Value, type Values } from "../protocol/settings/fields.ts";
import { hasGain, rangeOf } from "../protocol/settings/limits.ts";
import { PARAMETERS, type Parameter } from "../protocol/settings/parameters.ts";
import { isSettingOfNamedChannel, type NamedChannel, targetsWithNames } from "./channel-names.ts";
import { BadText, FrequencyReader, NUMBER, parseNumber, plainText } from "./numbers.ts";
import { labelOf, parameterNamed } from "./readable.ts";
import { parseStep } from "./steps.ts";
import {
  fieldOf,
  findTargets,
  numbersIn,
  parametersByPattern,
  type SettingTarget,
  unknownSetting,
} from "./targets.ts";

/** On a command line, a point is the decimal mark. */
const TYPED_FREQUENCIES = new FrequencyReader([], ".");
const SWITCHES = { on: /^(on|true|yes|1)$/, off: /^(off|false|no|0)$/ };
const QUANTITY = new RegExp(`^(${NUMBER}) ?(.*)$`);
const METRES = new Map(Object.entries({ m: 1, cm: 0.01, ft: 0.3048, in: 0.0254 }));
/** The speed of sound in air at 20 °C. */
const METRES_PER_MS = 0.343;
const DELAYS = "0 or more ms, samples, m, cm, ft or in";

/** What a field takes, in words. */
function accepted(field: Field): string {
  if (field.type === "flag") return "on or off";
  if (field.type === "text") return "text of up to 31 bytes";
  if (field.bits)
    return `a list of ${field.bits === "pair" ? "output pair" : field.bits}s such as 1,2, or all or none`;
  if (field.choices) return field.choices.filter(Boolean).join(", ");
  if (field.standsFor) return acceptedMeanings(field, field.standsFor);
  if (field.name === "freq") return `${MIN_FREQUENCY} Hz to 0.45 times the sample rate`;
  const [min, max] = rangeOf(field);
  return `${min} ${Number.isFinite(max) ? `to ${max}` : "or more"} ${field.unit ?? ""}`.trim();
}

function acceptedMeanings({ isPin, unit = "" }: Field, meanings: readonly unknown[]): string {
  if (isPin) return `a GPIO number${meanings.includes("none") ? ", or none" : ""}`;
  if (meanings.includes(true)) return "on or off";
  if (meanings.some(Array.isArray)) return "a list of inputs such as 1,2; the first is always on";
  return `${meanings.filter((meaning) => meaning !== undefined).join(", ")} ${unit}`.trim();
}

/** The stored number that a word stands for, or -1. */
function parseMeaning({ standsFor = [], ...field }: Field, word: string): number {
  if (standsFor.includes(true))
    return SWITCHES.on.test(word) || SWITCHES.off.test(word) ? standsFor.indexOf(SWITCHES.on.test(word)) : -1;
  if (standsFor.some(Array.isArray)) {
    const list = numbersIn(word);
    return list ? standsFor.map(String).indexOf([...new Set([1, ...list])].sort().join()) : -1;
  }
  const bare = field.isPin ? word.replace(/^gp(io)? ?/, "") : word.replace("s/pdif", "spdif");
  if (!QUANTITY.test(bare)) return standsFor.indexOf(bare);
  try {
    return standsFor.indexOf(parseValue(field, bare));
  } catch (error) {
    if (error instanceof BadText) return -1;
    throw error;
  }
}

function parseValue(field: Field, text: string): Value {
  if (field.type === "text") return text;
  const word = plainText(text).trim().toLowerCase();
  if (field.standsFor) {
    const stored = parseMeaning(field, word);
    if (stored >= 0) return stored;
    throw new BadText(`cannot read "${text}"; it takes ${accepted(field)}`);
  }
  if (field.type === "flag" && (SWITCHES.on.test(word) || SWITCHES.off.test(word)))
    return SWITCHES.on.test(word);
  const choice = field.name === "type" ? filterType(word) : field.choices?.indexOf(word);
  if (choice !== undefined && choice >= 0) return choice;
  const members =
    field.bits && (word === "none" ? [] : word === "all" ? range(bitCount(field), 1) : numbersIn(word));
  if (members?.every((member) => member >= 1 && member <= bitCount(field)))
    return members.reduce((mask, member) => mask | (1 << (member - 1)), 0);
  const [, number, unit = ""] = QUANTITY.exec(word) ?? [];
  const isKilo = field.unit === "Hz" && /^k(hz)?$/.test(unit);
  const fits =
    isKilo ||
    unit === "" ||
    [field.unit, field.unit?.split(" ")[0]].some((own) => own?.toLowerCase() === unit);
  if (!number || !fits || field.type === "flag" || field.choices || field.bits)
    throw new BadText(`cannot read "${text}"; it takes ${accepted(field)}`);
  if (isKilo) return parseNumber(number) * 1000;
  return field.unit === "Hz" ? TYPED_FREQUENCIES.read(number) : parseNumber(number);
}

/** A time, a number of samples, or a distance that sound travels. */
function parseDelay(text: string): Values {
  const [, number, unit = ""] = QUANTITY.exec(plainText(text).trim().toLowerCase()) ?? [];
  const metres = METRES.get(unit);
  if (number && /^samples?$/.test(unit)) return { samples: parseNumber(number) };
  if (number && metres) return { value: Number(((parseNumber(number) * metres) / METRES_PER_MS).toFixed(3)) };
  if (number && (unit === "" || unit === "ms")) return { value: parseNumber(number) };
  throw new BadText(`cannot read "${text}"; it takes ${DELAYS}`);
}

/** The field that a word with no `name=` is about. Bare numbers go in the order frequency, gain, Q. */
function fieldMeantBy(parameter: Parameter, word: string, given: Values): Field | undefined {
  if (/^[+-]?[\d.,]+$/.test(word)) {
    const ofType =
      given.type === undefined ? [] : hasGain(Number(given.type)) ? ["freq", "gain", "q"] : ["freq", "q"];
    const name = (parameter === PARAMETERS.route ? ["gain"] : ofType).find((next) => !(next in given));
    return name === undefined ? undefined : fieldOf(parameter, name);
  }
  if (parameter === PARAMETERS.band && filterType(word) !== undefined) return fieldOf(parameter, "type");
  if (SWITCHES.on.test(word) || SWITCHES.off.test(word)) return fieldOf(parameter, "enabled");
  if (/\d(k|k?hz)$/.test(word)) return fieldOf(parameter, "freq");
  return /\ddb$/.test(word) ? fieldOf(parameter, "gain") : undefined;
}

/** Such as `peak 1kHz -3dB q=1.4`, `PK Fc 1000 Hz Gain -3 dB Q 1.4` or `on -6dB invert`. */
function parseRecord(parameter: Parameter, text: string): Values {
  const words = plainText(text)
    .toLowerCase()
    .replace(/(?<=\d) (?=(k?hz|db|ms|%)(?!\w))/g, "")
    .replace(/\bq(?=[\d.])/g, "q=")
    .split(/[\s=]+/)
    .filter(Boolean);
  const values: Values = {};
  for (let word = words.shift(); word; word = words.shift()) {
    const named = fieldOf(parameter, word);
    const field = named ?? fieldMeantBy(parameter, word, values);
    if (!field)
      throw new BadText(
        `cannot tell what "${word}" is; write field=value, with one of ${parameter.fields.map(labelOf).join(", ")}`,
      );
    const isBareSwitch =
      named?.type === "flag" && !Object.values(SWITCHES).some((form) => form.test(words[0] ?? ""));
    values[field.name] = isBareSwitch || parseValue(field, named ? (words.shift() ?? "") : word);
  }
  return values;
}

function requestFor({ setting, field }: SettingTarget, text: string): SettingRequest {
  const parameter = parameterNamed(setting);
  if (!parameter) throw unknownSetting(setting);
  const only = field
    ? fieldOf(parameter, field)
    : parameter.fields.length === 1
      ? parameter.fields[0]
      : undefined;
  try {
    const step = parseStep(parameter, only, text, (stepped, amount) =>
      Number(parameter.role === "delay" ? parseDelay(amount).value : parseValue(stepped, amount)),
    );
    if (step) return { setting, values: {}, step };
    if (parameter.role === "delay") return { setting, values: parseDelay(text) };
    return { setting, values: only ? { [only.name]: parseValue(only, text) } : parseRecord(parameter, text) };
  } catch (error) {
    if (!(error instanceof BadText)) throw error;
    throw new Failure("invalid", `${setting}: ${error.message}.`, {
      hint: "'dspi get --list' shows what each setting takes.",
    });
  }
}

/** A word such as `device`, which is only the start of some names, may be part of a value. */
const beginsAssignment = (word: string) =>
  findTargets(word)?.some(({ setting }) => parameterNamed(setting)) ||
  /^[a-z]+\.\w/i.test(word) ||
  isSettingOfNamedChannel(word);

function groupsIn(words: string[]) {
  const groups: { name: string; value: string[] }[] = [];
  for (const word of words) {
    const [name = "", ...rest] = word.split("=");
    const open = groups.at(-1);
    if (open && (open.value.length === 0 || !beginsAssignment(name))) open.value.push(word);
    else groups.push({ name, value: rest.length > 0 ? [rest.join("=")] : [] });
  }
  return groups;
}

/** The words that are names, and not values. */
export const assignedNames = (words: string[]) => groupsIn(words).map(({ name }) => name);

/** Reads `NAME VALUE…` or `NAME=VALUE`, any number of times. */
export function parseAssignments(words: string[], channels: NamedChannel[] = []): SettingRequest[] {
  return groupsIn(words).flatMap(({ name, value }) => {
    const targets = targetsWithNames(name, channels);
    if (value.length === 0)
      throw new Failure("invalid", `Give a value for ${name}.`, {
        hint: `'dspi get ${name}' shows the present one.`,
      });
    return targets.map((target) => requestFor(target, value.join(" ")));
  });
}

/** Every name, with N for a number, and what it takes. */
export function settingGuide(): { name: string; takes: string }[] {
  return [...parametersByPattern()].flatMap(([name, parameter]) => {
    if (parameter !== PARAMETERS.band)
      return parameter.fields.map((field) => ({
        name: field.name === "value" ? name : `${name}.${labelOf(field)}`,
        takes: parameter.role === "delay" ? DELAYS : accepted(field),
      }));
    const isCrossover = name.includes("crossover");
    const types = parameter.fields[0]?.choices?.filter(
      (type, at) => type && (at === 0 || isCrossover === at >= FIRST_CROSSOVER_TYPE),
    );
    const fields = {
      type: types?.join(", "),
      freq: accepted(fieldOf(parameter, "freq") as Field),
      ...(!isCrossover && {
        gain: accepted(fieldOf(parameter, "gain") as Field),
        q: `${MIN_Q} to ${MAX_Q}`,
        fp: "a Linkwitz transform's target, in Hz",
        qp: `${MIN_Q} to ${MAX_Q}`,
      }),
      bypass: "on or off",
    };
    return Object.entries(fields).map(([field, takes = ""]) => ({ name: `${name}.${field}`, takes }));
  });
}
