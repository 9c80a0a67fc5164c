export const NotifyEvent = {
  PARAM_CHANGED: 0x02,
  BULK_INVALIDATED: 0x03,
  PRESET_LOADED: 0x04,
  INPUT_FORMAT: 0x05,
  SIGGEN_STATE: 0x07,
  ADAT_STATE: 0x08,
  I2S_SLAVE_STATE: 0x09,
  CS_IR_LEARN: 0x0a,
  ADAT_INPUT_STATE: 0x0b,
  CS_AUX: 0x0c,
  RTA_CONFIG: 0x0d,
  INPUT_SOURCE_NAME: 0x0f,
  DEVICE_NAME: 0x10,
} as const;

/** Who made a change, by wire number. */
export const SOURCES = [
  "unknown",
  "usb",
  "bulk",
  "preset",
  "factory-reset",
  "control",
  "firmware",
  "usb-audio",
  "uart",
  "i2c",
] as const;

export type ChangeSource = (typeof SOURCES)[number];

export const NOTIFY_VERSION = 2;

export interface Notification {
  event: number;
  /** Counts up and wraps at 256. A gap means that the device dropped events. */
  seq: number;
  /** The bytes after the four that every packet begins with. */
  body: Buffer;
}

/** Undefined for the idle and old-style packets that USB also carries. */
export const decodeNotification = (packet: Buffer): Notification | undefined =>
  packet.length >= 8 && packet[0] === NOTIFY_VERSION
    ? { event: packet.readUInt8(1), seq: packet.readUInt8(3), body: packet.subarray(4) }
    : undefined;
