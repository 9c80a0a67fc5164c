// The settings in a frame, named and valued from the parameter table.
import { type Chip, RP2350 } from "../../protocol/chips.ts";
import { type Field, readField, type Value } from "../../protocol/settings/fields.ts";
import { type Setting, settingName, settingsOf } from "../../protocol/settings/settings.ts";

/** Named values in the order that they are shown. A unit is for people only. */
export type FrameArgument = [name: string, value: Value, unit?: string | undefined];

function shownValue(field: Field, record: Buffer): Value {
  const value = readField(field, record);
  if (typeof value !== "number") return value;
  // JSON has no NaN, and flat firmware stores it.
  return Number.isFinite(value) ? field.choices?.[value] || value : String(value);
}

const WIDTHS: Partial<Record<Field["type"], number>> = { f32: 4, u16: 2 };

/** The fields that lie wholly within bytes `from` to `to` of a setting's record. */
function valuesIn(
  setting: Setting,
  record: Buffer,
  from = 0,
  to = record.length,
  chip?: Chip,
): FrameArgument[] {
  const { fields } = setting.parameter;
  return fields
    .filter(({ at, type }) => at >= from && at + (WIDTHS[type] ?? 1) <= to)
    .map((field) => [
      fields.length === 1 ? settingName(setting, chip) : field.name,
      shownValue(field, record),
      field.unit,
    ]);
}

/** As `valuesIn`, with the setting named first unless its one value has done that. */
export function namedValues(...args: Parameters<typeof valuesIn>): FrameArgument[] {
  const [setting, , , , chip] = args;
  const values = valuesIn(...args);
  const isNamed = setting.parameter.fields.length === 1 && values.length === 1;
  return isNamed ? values : [["setting", settingName(setting, chip)], ...values];
}

const SETTINGS = new Map<Chip, { setting: Setting; start: number; end: number }[]>();

/** What it means that `bytes` were written at `offset` in the bulk block. Each name is a whole path. */
export function changesAt(offset: number, bytes: Buffer, chip?: Chip): FrameArgument[] {
  // Both chips lay the block out alike, and the larger has every row.
  const layout = chip ?? RP2350;
  const places =
    SETTINGS.get(layout) ??
    settingsOf(layout).map((setting) => {
      const start = setting.parameter.offset(setting.address);
      return { setting, start, end: start + setting.parameter.size };
    });
  SETTINGS.set(layout, places);
  return places
    .filter(({ start, end }) => start < offset + bytes.length && end > offset)
    .flatMap(({ setting, start, end }) => {
      const record = Buffer.alloc(end - start);
      bytes.copy(record, Math.max(0, offset - start), Math.max(0, start - offset));
      const prefix = setting.parameter.fields.length === 1 ? "" : `${settingName(setting, chip)}.`;
      return valuesIn(setting, record, offset - start, offset + bytes.length - start, chip).map(
        ([name, ...rest]): FrameArgument => [prefix + name, ...rest],
      );
    });
}
