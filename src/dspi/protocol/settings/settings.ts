// A setting is one parameter at one address. This is how it is named, found, and put on the wire.

import { clamp } from "../../../core/clamp.ts";
import { type Chip, CROSSOVER_BANDS, FIRST_CROSSOVER_BAND, PEQ_BANDS, range } from "../chips.ts";
import { type Call, readCall, writeCall } from "../commands/operations.ts";
import { LINKWITZ_TRANSFORM } from "../filters/filter-types.ts";
import { type Dialect, NO_BYTES, type Request } from "../frames.ts";
import { type Field, readField, writeField } from "./fields.ts";
import { ALL_PARAMETERS, PARAMETERS, type Parameter } from "./parameters.ts";

export interface Setting {
  parameter: Parameter;
  address: number;
}

/** Every address that `parameter` has on this chip. */
export function addressesOf({ scope, needsRp2350 }: Parameter, chip: Chip): number[] {
  const { inputs, outputs } = chip;

  switch (scope) {
    case "device":
      return needsRp2350 && chip.name !== "RP2350" ? [] : [0];
    case "input":
      return range(inputs);
    case "output":
      return range(outputs);
    case "channel":
      return range(inputs + outputs);
    case "band":
      return range(inputs + outputs)
        .flatMap((channel) => [...bandsOfChannel(channel), ...crossoversOfChannel(channel, chip)])
        .map(({ address }) => address);
    case "route":
      return range(inputs).flatMap((input) => range(outputs, input << 8));
  }
}

export const settingsOf = (chip: Chip): Setting[] =>
  ALL_PARAMETERS.flatMap((parameter) =>
    addressesOf(parameter, chip).map((address) => ({ parameter, address })),
  );

/** The channel that a setting acts on, which for a route is its output. A setting of the whole device has none. */
export function channelOf({ parameter: { scope }, address }: Setting, { inputs }: Chip): number | undefined {
  if (scope === "device") return undefined;
  if (scope === "band") return address >> 8;
  return scope === "input" || scope === "channel" ? address : inputs + (address & 0xff);
}

/** Such as `input.1` or `output.3`. */
export const channelName = (channel: number, { inputs }: Chip) =>
  channel < inputs ? `input.${channel + 1}` : `output.${channel - inputs + 1}`;

/** A channel's own level: the preamp of an input, or the gain of an output. */
export const levelOfChannel = (channel: number, { inputs }: Chip): Setting =>
  channel < inputs
    ? { parameter: PARAMETERS.preamp, address: channel }
    : { parameter: PARAMETERS.outputGain, address: channel - inputs };

const bandsAt = (addresses: number[]): Setting[] =>
  addresses.map((address) => ({ parameter: PARAMETERS.band, address }));

export const bandsOfChannel = (channel: number) => bandsAt(range(PEQ_BANDS, channel << 8));

/** Only outputs have crossovers. */
export const crossoversOfChannel = (channel: number, { inputs }: Chip) =>
  channel < inputs ? [] : bandsAt(range(CROSSOVER_BANDS, (channel << 8) | FIRST_CROSSOVER_BAND));

/** Whether a band is one of a channel's crossovers. */
export const isCrossover = ({ address }: Setting) => (address & 0xff) >= FIRST_CROSSOVER_BAND;

export const routesTo = (output: number, { inputs }: Chip): Setting[] =>
  range(inputs).map((input) => ({ parameter: PARAMETERS.route, address: (input << 8) | output }));

export const isInFormat = ({ parameter }: Setting, format: number) => (parameter.since ?? 0) <= format;

/** The setting's record within a bulk block. It shares the block's memory. */
export const recordIn = (bulk: Buffer, { parameter, address }: Setting) =>
  bulk.subarray(parameter.offset(address), parameter.offset(address) + parameter.size);

/** Such as `output.2.band.3`, counted from 1. Without the chip, a channel cannot be told as input or output. */
export function settingName({ parameter: { scope, name }, address }: Setting, chip?: Chip): string {
  const channel = (index: number) => (chip ? channelName(index, chip) : `channel.${index + 1}`);
  const [high, low] = [address >> 8, address & 0xff];
  switch (scope) {
    case "device":
      return name;
    case "input":
    case "output":
      return `${scope}.${address + 1}.${name}`;
    case "channel":
      return `${channel(address)}.${name}`;
    case "band":
      return low < FIRST_CROSSOVER_BAND
        ? `${channel(high)}.band.${low + 1}`
        : `${channel(high)}.crossover.${low - FIRST_CROSSOVER_BAND + 1}`;
    case "route":
      return `route.${high + 1}.${low + 1}`;
  }
}

/** Flat firmware reads a band one field at a time. These are the fields in the order of their numbers. */
export const FLAT_BAND_FIELDS = [
  { name: "type", at: 0, size: 1 },
  { name: "freq", at: 4, size: 4 },
  { name: "q", at: 8, size: 4 },
  { name: "gain", at: 12, size: 4 },
  { name: "bypass", at: 1, size: 1 },
  { name: "qp", at: 2, size: 2 },
] as const;

// In a flat band or route, two address bytes come first, and take the place of bytes 2 and 3 of the record.
const isRepacked = (parameter: Parameter) => parameter === PARAMETERS.band || parameter === PARAMETERS.route;

const FLOAT_SIZE = 4;

export function toPayload(dialect: Dialect, { parameter, address }: Setting, record: Buffer): Buffer {
  if (parameter.flatIndex !== undefined) {
    const float = Buffer.alloc(FLOAT_SIZE);
    float.writeFloatLE(Number(readField(parameter.fields[0] as Field, record)));
    return float;
  }
  if (dialect === "paged" || !isRepacked(parameter)) return record;
  // Only the Linkwitz transform uses `qp`, and the firmware takes a band without it.
  const qp = parameter === PARAMETERS.band && record[0] === LINKWITZ_TRANSFORM ? [record.subarray(2, 4)] : [];
  return Buffer.concat([
    Buffer.of(address >> 8, address & 0xff),
    record.subarray(0, 2),
    record.subarray(4),
    ...qp,
  ]);
}

function fromFloat({ fields, size }: Parameter, float: number): Buffer {
  const [field, record] = [fields[0] as Field, Buffer.alloc(size)];
  const whole = clamp(Math.round(float) || 0, 0, 256 ** size - 1);
  writeField(field, record, field.type === "f32" ? float : whole);
  return record;
}

/** A payload that is cut short gives the start of the record, or nothing where it is laid out otherwise. */
export function fromPayload(dialect: Dialect, parameter: Parameter, payload: Buffer): Buffer {
  if (parameter.flatIndex !== undefined)
    return payload.length === FLOAT_SIZE ? fromFloat(parameter, payload.readFloatLE()) : NO_BYTES;
  if (dialect === "paged" || !isRepacked(parameter)) return payload;
  if (payload.length < parameter.size) return NO_BYTES;
  const qp =
    parameter === PARAMETERS.band && payload.length >= 18 ? payload.subarray(16, 18) : Buffer.alloc(2);
  return Buffer.concat([payload.subarray(2, 4), qp, payload.subarray(4, parameter.size)]);
}

const wValueOf = (dialect: Dialect, { parameter: { flatIndex, wValue }, address }: Setting) =>
  dialect === "flat" && flatIndex !== undefined ? (address << 8) | flatIndex : (wValue ?? address);

export function setCall(dialect: Dialect, setting: Setting, record: Buffer): Call {
  const { parameter } = setting;
  const operation = { flat: parameter.flatSet, paged: parameter.paged };
  const value = dialect === "flat" && isRepacked(parameter) ? 0 : wValueOf(dialect, setting);
  return writeCall(dialect, operation, value, toPayload(dialect, setting, record));
}

/** The GETs that read one setting. `recordFrom` joins their replies. */
export function getCalls(dialect: Dialect, setting: Setting): Call[] {
  const { parameter, address } = setting;
  const size = parameter.flatIndex === undefined ? parameter.size : FLOAT_SIZE;
  const operation = { flat: parameter.flatGet, paged: parameter.paged, size };
  if (dialect === "paged" || parameter !== PARAMETERS.band)
    return [readCall(dialect, operation, wValueOf(dialect, setting))];
  const band = (address & 0xff00) | ((address & 0xff) << 3);
  return FLAT_BAND_FIELDS.map(({ size }, field) => readCall(dialect, operation, band | field, size));
}

export function recordFrom(dialect: Dialect, { parameter }: Setting, replies: Buffer[]): Buffer {
  if (dialect === "paged" || parameter !== PARAMETERS.band)
    return fromPayload(dialect, parameter, Buffer.concat(replies));
  const record = Buffer.alloc(parameter.size);
  for (const [field, { at, size }] of FLAT_BAND_FIELDS.entries()) replies[field]?.copy(record, at, 0, size);
  return record;
}

/** The setting that a request reads or writes, if it is about one. The address is not checked. */
export function settingOf({ type, code, value, payload }: Request): Setting | undefined {
  const parameter = ALL_PARAMETERS.find(
    ({ paged, flatGet, flatSet, flatIndex = value & 0xff }) =>
      code === paged || (code === (type === "get" ? flatGet : flatSet) && flatIndex === (value & 0xff)),
  );
  if (!parameter) return undefined;
  if (code === parameter.paged) return { parameter, address: value };
  if (parameter.scope === "device") return { parameter, address: 0 };
  if (parameter.flatIndex !== undefined) return { parameter, address: value >> 8 };
  if (!isRepacked(parameter)) return { parameter, address: value & 0xff };
  if (type === "set") return { parameter, address: payload.length < 2 ? 0xffff : payload.readUInt16BE(0) };
  return {
    parameter,
    address: parameter === PARAMETERS.band ? (value & 0xff00) | ((value & 0xff) >> 3) : value,
  };
}
