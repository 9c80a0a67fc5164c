import { NO_BYTES } from "../../protocol/frames.ts";
import type { Observation, ObservationSink } from "../analyse/analyser.ts";
import { FINDINGS } from "../analyse/findings.ts";
import { PCAPNG_MAGIC } from "../read/signatures.ts";
import { argumentsText } from "../render/describe.ts";
import { findingText, meaningIn } from "../render/render.ts";
import type { GapFinding } from "../traffic.ts";
import {
  Block,
  BlockOption,
  BYTE_ORDER_MAGIC,
  type CommentKey,
  DIRECTION_FLAGS,
  INTERFACES,
  LINK_TYPE,
  padded,
  SLOW_FRAME_MS,
} from "./pcapng.ts";

type Comments = Partial<Record<CommentKey, string | undefined>>;

/** In characters. An option holds 65535 bytes. */
const LONGEST_COMMENT = 4096;
const BATCH_SIZE = 1 << 18;

/** Writes a packet for each frame or run of damage, and an empty one for each gap or missing reply. */
export class PcapngWriter implements ObservationSink {
  packets = 0;
  private batch = Buffer.alloc(BATCH_SIZE);
  private length = 0;
  /** Seconds to add to the times of this section. Undefined until the section has begun. */
  private timeOffset: number | undefined;

  constructor(private readonly write: (bytes: Buffer) => void) {}

  observe(seen: Observation): void {
    const { time, startTime, finding } = seen;
    const { command, arguments: values } = meaningIn(seen);
    const duration = time === undefined || startTime === undefined ? 0 : time - startTime;
    this.packet(seen.bytes, time, Number(seen.channel === "both"), DIRECTION_FLAGS[seen.direction], {
      finding: finding && `${finding} (${findingText(seen)})`,
      answers: seen.kind === "reply" ? command : undefined,
      arguments: argumentsText(values),
      request_id: seen.id,
      duration_ms: duration > SLOW_FRAME_MS ? duration.toFixed(0) : undefined,
    });
  }

  gap(missed: number, time: number | undefined, finding?: GapFinding): void {
    this.packet(NO_BYTES, time, 0, 0, {
      finding: finding && `${finding} (${FINDINGS[finding]})`,
      gap: String(missed),
    });
  }

  /** Each recording gets a section of its own. */
  end(): void {
    this.timeOffset = undefined;
  }

  flush(): void {
    if (this.length === 0) return;
    this.write(this.batch.subarray(0, this.length));
    this.batch = Buffer.alloc(BATCH_SIZE);
    this.length = 0;
  }

  /** A file with no packets still needs its header. */
  finish(): void {
    if (this.packets === 0) this.beginSection(0);
    this.flush();
  }

  private beginSection(firstTime: number): number {
    // A logic analyser's times are negative before its trigger, and a packet's time has no sign.
    const offset = firstTime < 0 ? Math.floor(firstTime / 1000) - 1 : 0;
    this.block(PCAPNG_MAGIC, 0, () => {
      // Version 1.0, and a section of unknown length.
      for (const word of [BYTE_ORDER_MAGIC, 1, 0xffffffff, 0xffffffff]) this.word(word);
    });
    for (const name of INTERFACES) {
      this.block(Block.INTERFACE, 0, () => {
        this.word(LINK_TYPE);
        this.word(0);
        this.text(BlockOption.NAME, name);
        this.word(BlockOption.TIME_OFFSET | (8 << 16));
        this.length = this.batch.writeBigInt64LE(BigInt(offset), this.length);
        this.word(0);
      });
    }
    return offset;
  }

  private packet(
    bytes: Buffer,
    time: number | undefined,
    interfaceId: number,
    flags: number,
    comments: Comments,
  ): void {
    this.timeOffset ??= this.beginSection(time ?? 0);
    const microseconds =
      time === undefined ? 0 : Math.max(0, Math.round(time * 1000) - this.timeOffset * 1e6);
    this.packets++;
    this.block(Block.PACKET, bytes.length, () => {
      this.word(interfaceId);
      this.word(Math.floor(microseconds / 2 ** 32));
      this.word(microseconds % 2 ** 32);
      this.word(bytes.length);
      this.word(bytes.length);
      this.batch.set(bytes, this.length);
      this.length += padded(bytes.length);
      this.word(BlockOption.FLAGS | (4 << 16));
      this.word(flags);
      for (const [key, value] of Object.entries(comments))
        if (value) this.text(BlockOption.COMMENT, `${key}: ${value.slice(0, LONGEST_COMMENT)}`);
      this.word(0);
    });
  }

  /** A block has its length at both ends. */
  private block(type: number, dataSize: number, writeBody: () => void): void {
    const room = dataSize + BATCH_SIZE / 4;
    if (this.length + room > this.batch.length) this.flush();
    if (room > this.batch.length) this.batch = Buffer.alloc(room);
    const start = this.length;
    this.word(type);
    this.word(0);
    writeBody();
    const size = this.length + 4 - start;
    this.word(size);
    this.batch.writeUInt32LE(size, start + 4);
  }

  private word(value: number): void {
    this.length = this.batch.writeUInt32LE(value, this.length);
  }

  private text(option: number, value: string): void {
    const size = this.batch.write(value, this.length + 4);
    this.word(option | (size << 16));
    this.length += padded(size);
  }
}
