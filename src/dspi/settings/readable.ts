// Values as people and scripts read them: names for choices, lists for masks, and units.
import type { Difference } from "../device/settings/plan.ts";
import { type Chip, RP2350, range } from "../protocol/chips.ts";
import { LINKWITZ_TRANSFORM } from "../protocol/filters/filter-types.ts";
import type { Band } from "../protocol/filters/response.ts";
import { bitCount, type Field, type Value, type Values } from "../protocol/settings/fields.ts";
import { hasGain, hasQ } from "../protocol/settings/limits.ts";
import { PARAMETERS, type Parameter } from "../protocol/settings/parameters.ts";
import { settingNamed } from "../protocol/settings/setting-names.ts";
import { DAC_MUTE } from "../protocol/settings/wiring.ts";

type Simple = Value | number[];
export type Readable = Simple | Record<string, Simple>;

/** The larger chip has every setting that the smaller has. */
export const parameterNamed = (name: string) => settingNamed(name, RP2350)?.parameter;

export const labelOf = ({ name, label = name }: Field) => label;

function readableField(field: Field, value: Value, chip?: Chip): Simple {
  if (field.bits)
    return range(bitCount(field, chip), 1).filter((number) => (Number(value) >> (number - 1)) & 1);
  if (field.standsFor) return field.standsFor[Number(value)] ?? "unset";
  return field.choices?.[Number(value)] || value;
}

/** Only the fields that mean something in this type of band. */
function readableBand({ type, freq, q, gain, qp, bypass }: Band): Record<string, Simple> {
  return {
    type: readableField(PARAMETERS.band.fields[0] as Field, type),
    ...(type !== 0 && { freq }),
    ...(hasGain(type) && { gain }),
    ...(hasQ(type) && { q }),
    ...(type === LINKWITZ_TRANSFORM && { fp: gain, qp: Number(qp.toFixed(3)) || 0.707 }),
    bypass,
  };
}

export function readable(name: string, values: Values, chip?: Chip): Readable {
  const parameter = parameterNamed(name) as Parameter;
  if (parameter === PARAMETERS.band) return readableBand(values as Band);
  if (parameter === DAC_MUTE && !values.enabled) return { enabled: false };
  const fields = Object.fromEntries(
    parameter.fields.map((field) => [
      labelOf(field),
      readableField(field, values[field.name] as Value, chip),
    ]),
  );
  return fields.value ?? fields;
}

export interface ReadableChange {
  setting: string;
  from: Readable;
  to: Readable;
}

/** An output's delay always takes its channel's along, which is no news. */
export function readableChanges(changes: Difference[]): ReadableChange[] {
  const follows = ({ setting, to }: Difference) =>
    setting.endsWith(".channel-delay") &&
    changes.some((other) => other.setting === setting.replace("channel-", "") && other.to.value === to.value);
  return changes
    .filter((change) => !follows(change))
    .map(({ setting, from, to }) => ({ setting, from: readable(setting, from), to: readable(setting, to) }));
}

function simpleText(value: Simple, unit?: string): string {
  if (Array.isArray(value)) return value.join(",") || "none";
  if (typeof value === "boolean") return value ? "on" : "off";
  return unit ? `${value} ${unit}` : String(value);
}

/** Whether a setting has several fields and, unlike a band or a route, no short way to write them. */
export function isLongRecord(name: string): boolean {
  const parameter = parameterNamed(name) as Parameter;
  return parameter.fields.length > 1 && ![PARAMETERS.band, PARAMETERS.route, DAC_MUTE].includes(parameter);
}

/** In words that `dspi set` takes back. `field` is for a value that is one field of the setting. */
export function valueText(name: string, value: Readable, field = "value"): string {
  const { fields } = parameterNamed(name) as Parameter;
  const unitOf = (key: string) =>
    key === "fp" ? "Hz" : fields.find((candidate) => labelOf(candidate) === key)?.unit;
  if (typeof value !== "object" || Array.isArray(value) || value === null)
    return simpleText(value, unitOf(field));
  const isShort = !isLongRecord(name);
  return Object.entries(value)
    .flatMap(([key, part]) => {
      if (isShort && (key === "bypass" || key === "invert")) return part ? key : [];
      if (isShort && ["type", "freq", "gain", "enabled"].includes(key)) return simpleText(part, unitOf(key));
      return `${key}=${simpleText(part, unitOf(key))}`;
    })
    .join(" ");
}
