import { CRC_SIZE, FrameType, REQUEST_HEADER, SYNC } from "../protocol/frames.ts";
import { type Core, SECTOR_MS } from "./core.ts";

const RING_SIZE = 255;
const FIFO_SIZE = 32;
const PART_FRAME_MS = 100;
/** A sender that runs this far ahead of the baud rate would be blocked by its own driver. */
const LONGEST_BACKLOG = 65_536;

interface Arrival {
  byte: number;
  at: number;
}

/**
 * The firmware's receiving side: the line, the ring behind it, and a parser that reads by count and never
 * looks back. It is not our own parser, because the tests must show that we cope with its quirks.
 */
export class Receiver {
  private line: Arrival[] = [];
  private nextOnLine = 0;
  private readonly ring: Arrival[] = [];
  private frame: number[] = [];
  private frameArrivedAt = 0;
  private lastTakenAt = 0;
  private fifo = { sector: Number.NaN, used: 0 };

  constructor(
    private readonly core: Core,
    private readonly byteMs: number,
  ) {}

  put(bytes: Buffer, now: number): void {
    this.line = this.line.slice(this.nextOnLine);
    this.nextOnLine = 0;
    let at = Math.max(now, this.line.at(-1)?.at ?? 0);
    for (const byte of bytes.subarray(0, LONGEST_BACKLOG - this.line.length)) {
      at += this.byteMs;
      this.line.push({ byte, at });
    }
  }

  /** Forgets every byte that has not been parsed into a whole frame. */
  clear(): void {
    this.line = [];
    this.frame = [];
    this.nextOnLine = this.ring.length = 0;
  }

  /** When the parser next has a byte to take. */
  get nextByteAt(): number {
    return (this.ring[0] ?? this.line[this.nextOnLine])?.at ?? Infinity;
  }

  /** The earliest time at which a frame could be complete, so that nobody need wake for each byte. */
  get nextFrameAt(): number {
    const missing = Math.max(0, REQUEST_HEADER + CRC_SIZE - this.frame.length - 1);
    return this.nextByteAt + (this.ring.length > 0 ? 0 : missing * this.byteMs);
  }

  /** Parses one byte at `time`. Gives the frame that it completes, if any, and when that began to arrive. */
  take(time: number): { bytes: Buffer; arrivedAt: number } | undefined {
    this.admit(time);
    const next = this.ring.shift();
    if (!next) return undefined;
    if (this.frame.length > 0 && time - this.lastTakenAt > PART_FRAME_MS) this.drop("part frame");
    this.lastTakenAt = time;
    const { frame } = this;
    if (frame.push(next.byte) === 1) this.frameArrivedAt = next.at - this.byteMs;
    const isSet = frame[1] === FrameType.SET;
    // A second A5 is dropped with the first, so the frame that it begins is lost.
    if (frame[0] !== SYNC || (frame.length === 2 && !isSet && frame[1] !== FrameType.GET)) this.drop("noise");
    const payloadSize = isSet ? (frame[7] ?? 0) | ((frame[8] ?? 0) << 8) : 0;
    if (frame.length < REQUEST_HEADER + payloadSize + CRC_SIZE) return undefined;
    this.frame = [];
    return { bytes: Buffer.from(frame), arrivedAt: this.frameArrivedAt };
  }

  private drop(what: string): void {
    this.frame = [];
    this.core.emit("record", { event: "damaged", what });
  }

  private admit(time: number): void {
    for (
      let next = this.line[this.nextOnLine];
      next && next.at <= time;
      next = this.line[++this.nextOnLine]
    ) {
      if (this.ring.length < RING_SIZE && this.survivesBlackout(next.at)) this.ring.push(next);
      else this.core.emit("record", { event: "damaged", what: "overrun" });
    }
  }

  /** While a flash sector is written, only the chip's own FIFO takes bytes. */
  private survivesBlackout(at: number): boolean {
    const { blackoutStart, busyUntil } = this.core;
    if (at < blackoutStart || at >= busyUntil) return true;
    const sector = blackoutStart + Math.floor((at - blackoutStart) / SECTOR_MS);
    if (sector !== this.fifo.sector) this.fifo = { sector, used: 0 };
    return this.fifo.used++ < FIFO_SIZE;
  }
}
