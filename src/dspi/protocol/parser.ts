import { type RangeCrc, rangeCrcs } from "./crc.ts";
import {
  CRC_SIZE,
  FrameType,
  hasGoodCrc,
  MAX_PAYLOAD,
  NO_BYTES,
  REPLY_HEADER,
  REQUEST_HEADER,
  SYNC,
} from "./frames.ts";

/** `bad_crc` is anything that began as a frame and did not end as one, cut frames included. */
export type PieceKind = "request" | "reply" | "notify" | "bad_crc" | "noise";

const NOT_A_FRAME = -1;
const HEADER_UNFINISHED = 0;
const HIGHEST_STATUS = 0x3f;
const LONGEST_NOTIFICATION = 64;

/** The size of the frame that the header at `at` announces: 0 if it is unfinished, -1 if it is no header. */
export function announcedSize(bytes: Buffer, at: number): number {
  const available = bytes.length - at;
  if (available < 2) return HEADER_UNFINISHED;
  const type = bytes[at + 1];
  if (type === FrameType.GET) return REQUEST_HEADER + CRC_SIZE;
  if (type === FrameType.SET) {
    if (available < REQUEST_HEADER) return HEADER_UNFINISHED;
    const length = bytes.readUInt16LE(at + 7);
    return length <= MAX_PAYLOAD ? REQUEST_HEADER + length + CRC_SIZE : NOT_A_FRAME;
  }
  if (type !== FrameType.GET_REPLY && type !== FrameType.SET_REPLY && type !== FrameType.NOTIFY)
    return NOT_A_FRAME;
  if (available < REPLY_HEADER) return HEADER_UNFINISHED;
  const status = bytes[at + 2] as number;
  const length = bytes.readUInt16LE(at + 3);
  const longest =
    status !== 0 || type === FrameType.SET_REPLY
      ? 0
      : type === FrameType.NOTIFY
        ? LONGEST_NOTIFICATION
        : MAX_PAYLOAD;
  return status <= HIGHEST_STATUS && length <= longest ? REPLY_HEADER + length + CRC_SIZE : NOT_A_FRAME;
}

/** Where the next frame could begin, or `end`. */
function nextStart(bytes: Buffer, from: number, end: number): number {
  let at = from;
  while (at < end && (bytes[at] !== SYNC || announcedSize(bytes, at) === NOT_A_FRAME)) at++;
  return at;
}

const kindOf = (type: number | undefined): PieceKind =>
  type === FrameType.NOTIFY
    ? "notify"
    : type === FrameType.GET || type === FrameType.SET
      ? "request"
      : "reply";

/**
 * Cuts a byte stream into frames and the damage between them. Every byte comes out exactly once, in order,
 * and at most one frame is held back. Pieces share memory with the chunks pushed, so do not reuse those.
 */
export class FrameParser {
  private held = NO_BYTES;

  constructor(private readonly emit: (kind: PieceKind, bytes: Buffer) => void) {}

  /** How many bytes are waiting for the rest of their frame. */
  get pending(): number {
    return this.held.length;
  }

  push(chunk: Buffer): void {
    this.scan(this.held.length > 0 ? Buffer.concat([this.held, chunk]) : chunk, false);
  }

  /** Gives up on an unfinished frame, and finds any whole ones that its false header was hiding. */
  flush(): void {
    this.scan(this.held, true);
  }

  private scan(bytes: Buffer, isFinal: boolean): void {
    this.held = NO_BYTES;
    let at = 0;
    // False headers can each claim 8 KB of the same bytes. Reading those anew for each would take minutes.
    let readInVain = 0;
    let crcOf: RangeCrc | undefined;
    while (at < bytes.length) {
      const size = bytes[at] === SYNC ? announcedSize(bytes, at) : NOT_A_FRAME;
      const isWhole = size > 0 && at + size <= bytes.length;
      let kind: PieceKind;
      let end: number;
      if (size === NOT_A_FRAME) {
        kind = "noise";
        end = nextStart(bytes, at + 1, bytes.length);
      } else if (isWhole && hasGoodCrc(bytes, at, at + size, crcOf)) {
        kind = kindOf(bytes[at + 1]);
        end = at + size;
      } else if (isWhole || isFinal) {
        readInVain += isWhole ? size : 0;
        if (readInVain > bytes.length) crcOf ??= rangeCrcs(bytes);
        // Nothing is escaped on this link, so a good frame may begin inside the damaged one.
        kind = at + 1 === bytes.length ? "noise" : "bad_crc";
        end = nextStart(bytes, at + 1, isWhole ? at + size : bytes.length);
      } else {
        this.held = bytes.subarray(at);
        return;
      }
      this.emit(kind, bytes.subarray(at, end));
      at = end;
    }
  }
}
