// What the bytes of a request, a reply or a notification mean. Slots, bands and channels count from 1.

import { type Chip, range, SLOT_COUNT } from "../../protocol/chips.ts";
import { findCommand } from "../../protocol/commands/catalog.ts";
import { FLAT_STATUS, type Operation, READS, WRITES } from "../../protocol/commands/operations.ts";
import { decodeName, type Request } from "../../protocol/frames.ts";
import { decodeHealth, healthReplyTo } from "../../protocol/health.ts";
import { type Notification, NotifyEvent, SOURCES } from "../../protocol/notifications.ts";
import { decodePlatform } from "../../protocol/platform.ts";
import { PARAMETERS } from "../../protocol/settings/parameters.ts";
import { FLAT_BAND_FIELDS, fromPayload, type Setting, settingOf } from "../../protocol/settings/settings.ts";
import { decodeUartConfig } from "../../protocol/settings/uart-config.ts";
import { changesAt, type FrameArgument, namedValues } from "./setting-values.ts";

type Layout = [operations: Operation[], size: number, read: (payload: Buffer) => FrameArgument[]];

const isOneOf = (code: number, operations: Operation[]) =>
  operations.some(({ flat, paged }) => code === flat || code === paged);

const slotAt = (name: string, bytes: Buffer, at: number): FrameArgument => [name, bytes.readUInt8(at) + 1];

const SLOT_COMMANDS = [READS.slotName, WRITES.nameSlot, WRITES.loadSlot, WRITES.saveSlot, WRITES.deleteSlot];

/** Payloads that are not parameters. `size` is the least that can be read. */
const LAYOUTS: Layout[] = [
  [[READS.slotName, WRITES.nameSlot], 1, (bytes) => [["name", decodeName(bytes)]]],
  [[READS.activeSlot], 1, (bytes) => [slotAt("active", bytes, 0)]],
  [[READS.serial], 1, (bytes) => [["serial", decodeName(bytes)]]],
  [[READS.protocol], 6, (bytes) => [["protocol", `${bytes[4]}.${bytes[5]}`]]],
  [[READS.uartConfig, WRITES.uartConfig], 8, (bytes) => Object.entries(decodeUartConfig(bytes))],
  [
    [READS.startup, WRITES.startup],
    2,
    (bytes) => [["boot", bytes[0] ? "last" : "default"], slotAt("default", bytes, 1)],
  ],
  [
    [READS.directory],
    5,
    (bytes) => {
      const occupied = range(SLOT_COUNT, 1).filter((slot) => (bytes.readUInt16LE() >> (slot - 1)) & 1);
      return [["occupied", occupied.join(",")], slotAt("active", bytes, 4)];
    },
  ],
  [
    [READS.platform],
    3,
    (bytes) => {
      const { id, chip, firmware } = decodePlatform(bytes);
      return [
        ["chip", chip?.name ?? String(id)],
        ["firmware", firmware],
      ];
    },
  ],
];

function payloadArguments(code: number, payload: Buffer): FrameArgument[] {
  const layout = LAYOUTS.find(([operations, size]) => isOneOf(code, operations) && payload.length >= size);
  return layout?.[2](payload) ?? (payload.length > 0 ? [["bytes", payload.length]] : []);
}

function settingArguments(
  setting: Setting,
  { type, code, value }: Request,
  payload: Buffer,
): FrameArgument[] {
  const { parameter } = setting;
  const dialect = code === parameter.paged ? "paged" : "flat";
  if (dialect === "paged" || type === "set" || parameter !== PARAMETERS.band)
    return namedValues(setting, fromPayload(dialect, parameter, payload));
  const field = FLAT_BAND_FIELDS[value & 7];
  const record = Buffer.alloc(parameter.size);
  if (!field || payload.length < field.size) return namedValues(setting, record, 0, 0);
  payload.copy(record, field.at, 0, field.size);
  return namedValues(setting, record, field.at, field.at + field.size);
}

function flatStatusName(request: Request): string | undefined {
  if (request.code !== READS.flatStatus.flat) return undefined;
  return request.value === FLAT_STATUS.levels ? "levels" : healthReplyTo(request)?.fields[0]?.name;
}

export function requestArguments(request: Request): FrameArgument[] {
  const { code, value, length, payload } = request;
  const setting = settingOf(request);
  if (setting) return settingArguments(setting, request, payload);
  const selector = flatStatusName(request);
  const target: FrameArgument[] = isOneOf(code, SLOT_COMMANDS)
    ? [["slot", value + 1]]
    : selector
      ? [["selector", selector]]
      : value === 0
        ? []
        : [["value", value]];
  const isPrefix = isOneOf(code, [READS.bulk]) && request.type === "get" && length > 0;
  return [...target, ...(isPrefix ? [["length", length] as FrameArgument] : payloadArguments(code, payload))];
}

/** A reply's payload means nothing without its request. */
export function replyArguments(payload: Buffer, request: Request | undefined): FrameArgument[] {
  if (!request || payload.length === 0) return payloadArguments(-1, payload);
  const setting = settingOf(request);
  if (setting) return settingArguments(setting, request, payload);
  if (findCommand(request)?.changes) return [["result", payload.readUInt8()]];
  const health = healthReplyTo(request);
  const figures = health ? Object.entries(decodeHealth(health, payload)) : [];
  return figures.length > 0 ? figures : payloadArguments(request.code, payload);
}

const EVENT_NAMES = new Map<number, string>(Object.entries(NotifyEvent).map(([name, code]) => [code, name]));

export const eventName = (event: number) =>
  EVENT_NAMES.get(event) ?? `EVENT_${event.toString(16).toUpperCase()}`;

type Place = [name: string, at: number, size?: number];

/** Offsets count from the end of the four bytes that every packet begins with. */
const EVENT_FIELDS: Record<number, Place[]> = {
  [NotifyEvent.PARAM_CHANGED]: [["source", 4]],
  [NotifyEvent.BULK_INVALIDATED]: [["source", 0]],
  [NotifyEvent.PRESET_LOADED]: [["slot", 0]],
  [NotifyEvent.INPUT_FORMAT]: [["inputs", 0]],
  [NotifyEvent.SIGGEN_STATE]: [
    ["state", 0],
    ["reason", 1],
    ["signal", 2],
  ],
  [NotifyEvent.ADAT_STATE]: [
    ["enabled", 0],
    ["active", 1],
    ["pin", 2],
  ],
  [NotifyEvent.I2S_SLAVE_STATE]: [
    ["state", 0],
    ["rate", 1, 4],
  ],
  [NotifyEvent.CS_IR_LEARN]: [
    ["state", 0],
    ["protocol", 1],
    ["code", 4, 4],
  ],
  [NotifyEvent.ADAT_INPUT_STATE]: [
    ["state", 0],
    ["rate", 1, 4],
    ["clock_mode", 5],
  ],
  [NotifyEvent.CS_AUX]: [
    ["slot", 0],
    ["state", 1],
    ["level", 2, 2],
    ["source", 4],
  ],
  [NotifyEvent.RTA_CONFIG]: [["source", 12]],
  [NotifyEvent.INPUT_SOURCE_NAME]: [
    ["input_id", 0],
    ["source", 1],
  ],
  [NotifyEvent.DEVICE_NAME]: [["source", 1]],
};

function eventContent({ event, body }: Notification, chip: Chip | undefined): FrameArgument[] {
  if (event === NotifyEvent.INPUT_SOURCE_NAME || event === NotifyEvent.DEVICE_NAME)
    return [["name", decodeName(body.subarray(4))]];
  if (event !== NotifyEvent.PARAM_CHANGED) return [];
  const offset = body.readUInt16LE(0);
  const bytes = body.subarray(8, 8 + body.readUInt16LE(2));
  const changes = changesAt(offset, bytes, chip);
  return changes.length > 0
    ? changes
    : [
        ["offset", offset],
        ["data", bytes.toString("hex")],
      ];
}

/** Who made the change is `by`, because `source` is the name of a setting. */
export function notificationArguments(notification: Notification, chip?: Chip): FrameArgument[] {
  const { event, body } = notification;
  const fields = (EVENT_FIELDS[event] ?? []).flatMap(([name, at, size = 1]): FrameArgument[] => {
    if (at + size > body.length) return [];
    const value = body.readUIntLE(at, size);
    return [
      name === "source" ? ["by", SOURCES[value] ?? value] : [name, name === "slot" ? value + 1 : value],
    ];
  });
  return [...eventContent(notification, chip), ...fields];
}
