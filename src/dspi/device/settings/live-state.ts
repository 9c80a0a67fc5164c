// Reading settings, by whichever mix of one bulk prefix and single GETs is quickest on this link.
import { Failure } from "../../../core/failure.ts";
import { isFinalRefusal } from "../../link/session.ts";
import type { Chip } from "../../protocol/chips.ts";
import { type Call, READS } from "../../protocol/commands/operations.ts";
import { LINKWITZ_TRANSFORM } from "../../protocol/filters/filter-types.ts";
import { USUAL_SAMPLE_RATE } from "../../protocol/filters/response.ts";
import { FRAMING_BYTES } from "../../protocol/frames.ts";
import { isInBulkBlock } from "../../protocol/settings/device-wide.ts";
import { readFields, type Values, writeField } from "../../protocol/settings/fields.ts";
import { PARAMETERS } from "../../protocol/settings/parameters.ts";
import {
  FLAT_BAND_FIELDS,
  getCalls,
  isInFormat,
  recordFrom,
  recordIn,
  type Setting,
  settingsOf,
} from "../../protocol/settings/settings.ts";
import { decodeUartConfig, type UartConfig } from "../../protocol/settings/uart-config.ts";
import { wiringOf } from "../../protocol/settings/wiring.ts";
import type { Device } from "../device.ts";
import { readSampleRate } from "../diagnostics/status.ts";

/** A setting with a value. */
export interface SettingValue extends Setting {
  record: Buffer;
}

const HEADER_BYTES = 16;
/** A shorter reply could be mistaken for a fence's. */
const SHORTEST_PREFIX = 32;

const TURNAROUND_MS = 1;
/** Full-speed USB, where the link gives no time of its own. */
const FASTEST_BYTE_MS = 0.001;
/** The first bulk format with our offsets. */
const OLDEST_FORMAT = 18;
/** The bytes before this offset are laid out alike in earlier formats too. */
const SAME_IN_ALL_FORMATS = 4664;

export const offsetOf = ({ parameter, address }: Setting) => parameter.offset(address);
export const matching = <Some extends Setting>(entries: Some[], setting: Setting) =>
  entries.filter((entry) => offsetOf(entry) === offsetOf(setting));
export const includesSetting = (entries: Setting[], setting: Setting) =>
  matching(entries, setting).length > 0;
/** `entries`, with `overrides` in place of those for the same settings. The overrides come last. */
export const overriddenBy = (entries: SettingValue[], overrides: SettingValue[]) => [
  ...entries.filter((entry) => !includesSetting(overrides, entry)),
  ...overrides,
];

/** What `held` will be once `changes` are made. */
export const afterChanges = (changes: SettingValue[], held: SettingValue) =>
  matching(changes, held)[0] ?? held;
const endOf = (setting: Setting) => offsetOf(setting) + setting.parameter.size;

export const valuesOf = ({ parameter, record }: SettingValue): Values => readFields(parameter.fields, record);
export const numberIn = (entry: SettingValue) => Number(valuesOf(entry).value);

export const isSame = (one: SettingValue, other: SettingValue) =>
  one.record.equals(other.record) || JSON.stringify(valuesOf(one)) === JSON.stringify(valuesOf(other));

export function isFactoryDefault(entry: SettingValue): boolean {
  const values = valuesOf(entry);
  return entry.parameter.fields.every(({ name, initial }) => values[name] === initial);
}

/** The same setting with these fields changed. */
export function withValues(entry: SettingValue, values: Values): SettingValue {
  const record = Buffer.from(entry.record);
  for (const field of entry.parameter.fields) {
    const value = values[field.name];
    if (value !== undefined) writeField(field, record, value);
  }
  return settingValue(entry, record);
}

export function settingValue({ parameter, address }: Setting, bytes: Buffer): SettingValue {
  const record = Buffer.from(bytes);
  // The firmware keeps a stale `qp` in other types of band, and only some of its reads show it.
  if (parameter === PARAMETERS.band && record[0] !== LINKWITZ_TRANSFORM) record.fill(0, 2, 4);
  return { parameter, address, record };
}

const valuesIn = (bulk: Buffer, settings: Setting[]) =>
  settings
    .filter((setting) => isInFormat(setting, bulk.readUInt8(0)))
    .map((setting) => settingValue(setting, recordIn(bulk, setting)));

/** Every setting that a whole bulk block holds, apart from the wiring. */
export const settingsIn = (bulk: Buffer, chip: Chip) => valuesIn(bulk, settingsOf(chip));

export const wiringSettings = (chip: Chip): Setting[] =>
  wiringOf(chip).map((parameter) => ({ parameter, address: 0 }));

export const settingsAndWiringIn = (bulk: Buffer, chip: Chip) =>
  valuesIn(bulk, [...settingsOf(chip), ...wiringSettings(chip)]);

/** The bulk block, or its first `length` bytes. */
export async function readBulk(device: Device, length?: number): Promise<Buffer> {
  const bulk = await device.read(READS.bulk, 0, length);
  if (bulk.readUInt8(0) >= OLDEST_FORMAT || bulk.length <= SAME_IN_ALL_FORMATS) return bulk;
  throw new Failure("failed", `The firmware's settings are in an early layout (V${bulk[0]}).`, {
    hint: "Update the firmware to 1.1.5 or later.",
  });
}

/** The length of prefix that leaves the least time on the wire, or 0 for none. */
function bestPrefix(device: Device, settings: Setting[]): number {
  const byteMs = Math.max(device.session.link.byteMs, FASTEST_BYTE_MS);
  const exchangeMs = (length: number) => TURNAROUND_MS + (FRAMING_BYTES + length) * byteMs;
  let [best, bestSaving, singlesMs] = [0, 0, 0];
  for (const setting of settings.toSorted((one, other) => endOf(one) - endOf(other))) {
    for (const { length } of getCalls(device.dialect, setting)) singlesMs += exchangeMs(length);
    const saving = singlesMs - exchangeMs(endOf(setting));
    if (saving > bestSaving) [best, bestSaving] = [endOf(setting), saving];
  }
  return Math.max(best, ...settings.filter(({ parameter }) => !parameter.flatGet).map(endOf));
}

/** Reads one setting with its own GETs. */
export async function readSetting(
  { dialect, session }: Device,
  setting: Setting,
  timeoutMs?: number,
): Promise<SettingValue> {
  const replies: Buffer[] = [];
  for (const call of getCalls(dialect, setting)) replies.push(await session.ask(call, timeoutMs));
  return settingValue(setting, recordFrom(dialect, setting, replies));
}

/** What one job has read of the device's settings. */
export class LiveState {
  private readonly entries = new Map<number, SettingValue>();
  private knownFormat: number | undefined;
  private knownSampleRate: number | undefined;
  private knownUart: UartConfig | undefined;

  constructor(
    readonly device: Device,
    readonly chip: Chip,
  ) {}

  static async of(device: Device): Promise<LiveState> {
    return new LiveState(device, (await device.platform()).chip);
  }

  /** The bulk format, which tells what the firmware has. */
  async format(): Promise<number> {
    this.knownFormat ??= (await readBulk(this.device, HEADER_BYTES)).readUInt8(0);
    return this.knownFormat;
  }

  /** Whether the firmware has this setting. */
  async supports(setting: Setting): Promise<boolean> {
    const { parameter } = setting;
    if (!parameter.since) return true;
    if (!isInFormat(setting, await this.format())) return false;
    return isInBulkBlock(parameter) || this.find(setting) !== undefined || this.probe(setting);
  }

  /** Builds of one format differ in these settings. One that lacks a setting refuses its GET, or answers with less. */
  private async probe(setting: Setting): Promise<boolean> {
    const { dialect, session } = this.device;
    const call = getCalls(dialect, setting)[0] as Call;
    const reply = await session.ask({ ...call, shortest: 0 }).catch((error) => {
      if (isFinalRefusal(error)) return undefined;
      throw error;
    });
    if (reply?.length !== call.length) return false;
    this.remember(settingValue(setting, reply));
    return true;
  }

  async sampleRate(): Promise<number> {
    this.knownSampleRate ??= (await readSampleRate(this.device)) || USUAL_SAMPLE_RATE;
    return this.knownSampleRate;
  }

  async uart(): Promise<UartConfig> {
    this.knownUart ??= decodeUartConfig(await this.device.read(READS.uartConfig));
    return this.knownUart;
  }

  /** Reads those of `settings` that it has not read yet. */
  async read(settings: Setting[]): Promise<SettingValue[]> {
    const { device } = this;
    const distinct = new Map(settings.map((setting) => [offsetOf(setting), setting]));
    const unread = [...distinct.values()].filter((setting) => !this.find(setting));
    const length = bestPrefix(
      device,
      unread.filter(({ parameter }) => isInBulkBlock(parameter)),
    );
    const prefix = length > 0 ? await readBulk(device, Math.max(length, SHORTEST_PREFIX)) : undefined;
    for (const setting of unread) {
      const isCovered = prefix && endOf(setting) <= prefix.length;
      this.remember(
        isCovered ? settingValue(setting, recordIn(prefix, setting)) : await readSetting(device, setting),
      );
    }
    return settings.map((setting) => this.get(setting));
  }

  remember(entry: SettingValue): void {
    this.entries.set(offsetOf(entry), entry);
  }

  find(setting: Setting): SettingValue | undefined {
    return this.entries.get(offsetOf(setting));
  }

  /** A setting that has been read. */
  get(setting: Setting): SettingValue {
    return this.find(setting) as SettingValue;
  }

  /** Those of `wanted` that differ from what has been read. */
  changesAmong(wanted: SettingValue[]): SettingValue[] {
    return wanted.filter((entry) => !isSame(entry, this.get(entry)));
  }

  /** A state that has read nothing, to see what the device holds now. */
  afresh(): LiveState {
    return new LiveState(this.device, this.chip);
  }

  /** Whether the device still has `change` in place of the value that was read here. It takes one request. */
  async stillDiffers(change: SettingValue): Promise<boolean> {
    const { device } = this;
    const calls = getCalls(device.dialect, change);
    if (calls.length === 1) return (await this.afresh().read([change])).every((now) => isSame(change, now));
    // Flat firmware gives a band one field at a time, so ask for a field that has changed.
    const fieldsOf = ({ record }: SettingValue) =>
      FLAT_BAND_FIELDS.map(({ at, size }) => record.subarray(at, at + size));
    const [before, after] = [fieldsOf(this.get(change)), fieldsOf(change)];
    const index = after.findIndex((field, at) => !field.equals(before[at] as Buffer));
    return (await device.session.ask(calls[index] as Call)).equals(after[index] as Buffer);
  }
}
