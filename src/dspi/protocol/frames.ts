import { crc16, type RangeCrc } from "./crc.ts";

export const SYNC = 0xa5;
export const FrameType = { SET: 0x01, GET: 0x02, SET_REPLY: 0x81, GET_REPLY: 0x82, NOTIFY: 0x40 } as const;

export const REQUEST_HEADER = 9;
export const REPLY_HEADER = 5;
export const CRC_SIZE = 2;
/** What a request and its reply put on the wire besides their payloads. */
export const FRAMING_BYTES = REQUEST_HEADER + REPLY_HEADER + 2 * CRC_SIZE;
/** The size of the firmware's bulk buffer. No frame carries more. */
export const MAX_PAYLOAD = 8192;
export const NO_BYTES: Buffer = Buffer.alloc(0);

export type Dialect = "flat" | "paged";
export type Direction = "get" | "set";

export interface Request {
  type: Direction;
  /** bRequest, with the page in the high byte. Flat firmware ignores the page. */
  code: number;
  /** wValue */
  value: number;
  /** wLength: the size of a SET's payload, or the most that a GET wants (0 for all). */
  length: number;
  payload: Buffer;
}

export interface Reply {
  type: Direction;
  status: number;
  payload: Buffer;
}

function frame(type: number, headerSize: number, payload: Buffer): Buffer {
  const bytes = Buffer.allocUnsafe(headerSize + payload.length + CRC_SIZE);
  bytes[0] = SYNC;
  bytes[1] = type;
  bytes.set(payload, headerSize);
  return bytes;
}

function sealed(bytes: Buffer): Buffer {
  const end = bytes.length - CRC_SIZE;
  bytes.writeUInt16LE(crc16(bytes, 1, end), end);
  return bytes;
}

export function encodeRequest({ type, code, value, length, payload }: Request): Buffer {
  const bytes = frame(type === "set" ? FrameType.SET : FrameType.GET, REQUEST_HEADER, payload);
  bytes[2] = code & 0xff;
  bytes.writeUInt16LE(value, 3);
  bytes.writeUInt16LE(code & 0xff00, 5);
  bytes.writeUInt16LE(length, 7);
  return sealed(bytes);
}

function encodeFromDevice(type: number, status: number, payload: Buffer): Buffer {
  const bytes = frame(type, REPLY_HEADER, payload);
  bytes[2] = status;
  bytes.writeUInt16LE(payload.length, 3);
  return sealed(bytes);
}

export const encodeReply = ({ type, status, payload }: Reply) =>
  encodeFromDevice(type === "set" ? FrameType.SET_REPLY : FrameType.GET_REPLY, status, payload);

export const encodeNotification = (packet: Buffer) => encodeFromDevice(FrameType.NOTIFY, 0, packet);

/** The command code of a whole request frame. */
export const codeOf = (bytes: Buffer) => ((bytes[6] as number) << 8) | (bytes[2] as number);

export const decodeRequest = (bytes: Buffer): Request => ({
  type: bytes[1] === FrameType.SET ? "set" : "get",
  code: codeOf(bytes),
  value: bytes.readUInt16LE(3),
  length: bytes.readUInt16LE(7),
  payload: bytes.subarray(REQUEST_HEADER, -CRC_SIZE),
});

/** The payload of a whole reply, or the packet of a whole notification. */
export const payloadOf = (bytes: Buffer) => bytes.subarray(REPLY_HEADER, -CRC_SIZE);

export const decodeReply = (bytes: Buffer): Reply => ({
  type: bytes[1] === FrameType.SET_REPLY ? "set" : "get",
  status: bytes[2] as number,
  payload: payloadOf(bytes),
});

/** `crcOf` stands in for `crc16` on these bytes. */
export function hasGoodCrc(bytes: Buffer, start = 0, end = bytes.length, crcOf?: RangeCrc): boolean {
  const from = start + 1;
  const to = end - CRC_SIZE;
  return (crcOf ? crcOf(from, to) : crc16(bytes, from, to)) === bytes.readUInt16LE(to);
}

/** A name as the device stores it: NUL padded, and taken to be UTF-8. */
export function decodeName(bytes: Buffer): string {
  const end = bytes.indexOf(0);
  return bytes.toString("utf8", 0, end < 0 ? bytes.length : end);
}
