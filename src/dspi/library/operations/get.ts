import type { SettingReading } from "../../device/settings/read.ts";
import { nameOnChip } from "../../protocol/settings/setting-names.ts";
import { mayNameChannel, targetsWithNames } from "../../settings/channel-names.ts";
import { type Readable, readable } from "../../settings/readable.ts";
import { nameArgument } from "../arguments.ts";
import { channelsIf } from "../channels.ts";
import type { RequestContext } from "../request.ts";

export interface SettingRow {
  /** `setting`, followed by `field` if only that field was asked for. */
  name: string;
  setting: string;
  field: string | undefined;
  /** Null for a field that the band's type does not use. */
  value: Readable | null;
}

export interface SettingsRead {
  /** Present if exactly one setting was named. */
  value?: Readable | null;
  settings: Record<string, Readable | null>;
}

/** Keeps each channel's settings together, after those of the whole device. */
const channelOf = ({ setting }: SettingReading) => /^(input|output|route)\.\d/.exec(setting)?.[0] ?? "";
const byChannel = (one: SettingReading, other: SettingReading) =>
  Number(channelOf(one) > channelOf(other)) - Number(channelOf(one) < channelOf(other));

/** As `get`, with the rows that the command needs to print each value with its unit. */
export async function getWithRows(
  { run }: RequestContext,
  names: string[],
): Promise<SettingsRead & { rows: SettingRow[] }> {
  const typed = names.map((name) => nameArgument(name, "each setting's name"));
  const channels = await channelsIf(typed.some(mayNameChannel), run);
  const targets = typed.flatMap((name) => targetsWithNames(name, channels));
  const { readings, chip } = await run("readSettings", { names: targets.map(({ setting }) => setting) });
  const rows = readings.toSorted(byChannel).flatMap(({ setting, values }) => {
    const whole = readable(setting, values, chip);
    const named = targets.filter((target) => nameOnChip(target.setting, chip) === setting);
    return (named.length > 0 ? named : [{ field: undefined }]).map(({ field }) => ({
      name: field ? `${setting}.${field}` : setting,
      setting,
      field,
      value: field ? ((whole as Record<string, Readable>)[field] ?? null) : whole,
      isNamed: named.length > 0,
    }));
  });
  const only = targets.length === 1 ? rows.find(({ isNamed }) => isNamed) : undefined;
  const settings = Object.fromEntries(rows.map(({ name, value }) => [name, value]));
  return { ...(only && { value: only.value }), settings, rows };
}

/** Reads settings by name. The start of a name, such as `output.1`, gives all that begin with it. */
export async function get(context: RequestContext, ...names: string[]): Promise<SettingsRead> {
  const { rows: _, ...fields } = await getWithRows(context, names);
  return fields;
}
