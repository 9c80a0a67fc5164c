import { FrameType, SYNC } from "../../protocol/frames.ts";
import { announcedSize, FrameParser, type PieceKind } from "../../protocol/parser.ts";
import type { TrafficChannel, TrafficDirection } from "../traffic.ts";
import type { TrafficFinding } from "./findings.ts";

/** The direction in which a frame of this type travels, if the bytes begin like one. */
export function directionOf(bytes: Buffer): TrafficDirection | undefined {
  if (bytes[0] !== SYNC) return undefined;
  const type = bytes[1];
  if (type === FrameType.GET || type === FrameType.SET) return "tx";
  const isFromDevice =
    type === FrameType.GET_REPLY || type === FrameType.SET_REPLY || type === FrameType.NOTIFY;
  return isFromDevice ? "rx" : undefined;
}

/** Cuts one channel's bytes into pieces, and remembers when they came and their direction. */
export class ChannelReader {
  direction: TrafficDirection | undefined;
  time: number | undefined;
  /** When the first byte of the next piece came. */
  startTime: number | undefined;
  id: string | undefined;
  private readonly parser: FrameParser;
  /** Bytes that have come and are in no piece yet. */
  private unread = 0;
  private isAtGap = false;

  constructor(
    readonly name: TrafficChannel,
    onPiece: (channel: ChannelReader, kind: PieceKind, bytes: Buffer) => void,
  ) {
    if (name === "tx" || name === "rx") this.direction = name;
    this.parser = new FrameParser((kind, bytes) => {
      this.unread -= bytes.length;
      onPiece(this, kind, bytes);
      this.isAtGap = false;
      this.startTime = this.time;
    });
  }

  push(bytes: Buffer, time: number | undefined, id: string | undefined): void {
    this.time = time;
    if (this.unread === 0) this.startTime = time;
    this.id = id;
    this.unread += bytes.length;
    this.parser.push(bytes);
  }

  flush(): void {
    if (this.unread > 0) this.parser.flush();
  }

  /** Bytes went unseen here, so the frames on either side may be in part. */
  skip(): void {
    this.isAtGap = true;
    this.flush();
    this.isAtGap = true;
  }

  /** What is wrong with the damaged piece that was just given out. */
  damageIn(kind: PieceKind, bytes: Buffer): TrafficFinding | undefined {
    if (this.isAtGap) return undefined;
    const direction = directionOf(bytes);
    const size = direction ? announcedSize(bytes, 0) : -1;
    if (size !== 0 && size <= bytes.length) return kind === "noise" ? "noise" : "bad_crc";
    // Only senders can interleave: the device finishes each frame before it starts another.
    return direction === "tx" && this.direction !== "rx" && this.unread > 0 ? "interleaved" : "cut";
  }
}
