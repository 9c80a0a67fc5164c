// Reads our pcapng back, also after Wireshark has saved it again, as pcapng or as pcap.
import { Failure } from "../../../core/failure.ts";
import { NO_BYTES } from "../../protocol/frames.ts";
import { directionOf } from "../analyse/channel-reader.ts";
import { PCAP_MAGIC, PCAPNG_MAGIC } from "../read/signatures.ts";
import type { TrafficChannel, TrafficSink } from "../traffic.ts";
import { LONGEST_TIME_MS } from "../traffic.ts";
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

export const LARGEST_BLOCK = 1 << 20;
const MOST_INTERFACES = 256;

const PCAP_HEADER = 24;
const PCAP_PACKET_HEADER = 16;
/** With the block's type and length, and the length again at its end. */
const SMALLEST_BLOCK: Record<number, number> = {
  [Block.INTERFACE]: 20,
  [Block.SIMPLE_PACKET]: 16,
  [Block.PACKET]: 32,
};
const NETWORK_LINKS = [0, 1, 101, 108, 113, 228, 229, 276];
const USB_LINKS = [186, 189, 220, 249, 266, 288];

interface Interface {
  linkType: number;
  ticksPerMs: number;
  offsetMs: number;
  isOneStream: boolean;
}

type Comments = Partial<Record<CommentKey, string>>;

function otherLink(name: string, linkType: number): Failure {
  const [traffic, hint] = NETWORK_LINKS.includes(linkType)
    ? [
        "network traffic",
        "For a serial bridge, with its port: tshark -r FILE -Y tcp.port==PORT -T fields -e tcp.payload | dspi decode",
      ]
    : USB_LINKS.includes(linkType)
      ? [
          "USB traffic",
          "Open it in Wireshark. To record what dspi commands send over USB, use 'dspi sniff --save'.",
        ]
      : ["another kind of link", "If its packets are DSPi frames: editcap -T user0 FILE frames.pcapng"];
  return new Failure(
    "invalid",
    `Cannot decode ${name}: it is a packet capture (pcap) of ${traffic}, link type ${linkType}.`,
    { hint },
  );
}

export class PacketReader {
  private data = NO_BYTES;
  /** How much of the file came before `data`. */
  private consumed = 0;
  private container: "pcap" | "pcapng" | undefined;
  private isLittleEndian = true;
  private interfaces: Interface[] = [];
  private time: number | undefined;
  /** That of the last packet. One with no direction that does not begin a frame continues it. */
  private channel: TrafficChannel = "tx";

  constructor(
    private readonly sink: TrafficSink,
    private readonly name: string,
  ) {}

  push(chunk: Buffer): void {
    this.data = this.data.length > 0 ? Buffer.concat([this.data, chunk]) : chunk;
    let at = 0;
    for (let size = this.read(at); size > 0; size = this.read(at)) at += size;
    this.consumed += at;
    this.data = this.data.subarray(at);
  }

  end(): void {
    if (!this.container) throw this.damaged(0);
    // A file that is still being written, or whose writer was killed, ends in part of a packet.
    if (this.data.length > 0) this.sink.gap(0, this.time);
    this.sink.end(this.time);
  }

  /** Gives the size of what it has read, or 0 if that has not all come yet. */
  private read(at: number): number {
    if (this.data.length - at < 12) return 0;
    if (this.container === "pcap") return this.readPcapPacket(at);
    return this.container || this.data.readUInt32LE(at) === PCAPNG_MAGIC
      ? this.readBlock(at)
      : this.readPcapHeader();
  }

  private u16(at: number): number {
    return this.isLittleEndian ? this.data.readUInt16LE(at) : this.data.readUInt16BE(at);
  }

  private u32(at: number): number {
    return this.isLittleEndian ? this.data.readUInt32LE(at) : this.data.readUInt32BE(at);
  }

  private damaged(at: number): Failure {
    const message = `${this.name} is damaged at byte ${this.consumed + at}, or has a packet of over 1 MiB there.`;
    return new Failure("invalid", message, {
      hint: "'editcap FILE mended.pcapng' keeps the packets before that.",
    });
  }

  private readPcapHeader(): number {
    if (this.data.length < PCAP_HEADER) return 0;
    this.isLittleEndian = this.data[0] !== 0xa1;
    if (!Object.values(PCAP_MAGIC).includes(this.u32(0))) throw this.damaged(0);
    const linkType = this.u32(20) & 0xffff;
    if (linkType !== LINK_TYPE) throw otherLink(this.name, linkType);
    const ticksPerMs = this.u32(0) === PCAP_MAGIC.nanoseconds ? 1e6 : 1e3;
    this.interfaces = [{ linkType, ticksPerMs, offsetMs: 0, isOneStream: false }];
    this.container = "pcap";
    return PCAP_HEADER;
  }

  private readPcapPacket(at: number): number {
    const size = PCAP_PACKET_HEADER + this.u32(at + 8);
    if (size > LARGEST_BLOCK) throw this.damaged(at);
    if (at + size > this.data.length) return 0;
    const time = this.u32(at) * 1000 + this.u32(at + 4) / this.interfaceAt(0, at).ticksPerMs;
    this.take(undefined, this.data.subarray(at + PCAP_PACKET_HEADER, at + size), time || undefined, {});
    return size;
  }

  private readBlock(at: number): number {
    const type = this.u32(at);
    if (type === PCAPNG_MAGIC) {
      this.isLittleEndian = this.data.readUInt32LE(at + 8) === BYTE_ORDER_MAGIC;
      if (this.u32(at + 8) !== BYTE_ORDER_MAGIC) throw this.damaged(at);
    }
    const size = this.u32(at + 4);
    if (size % 4 || size < (SMALLEST_BLOCK[type] ?? 12) || size > LARGEST_BLOCK) throw this.damaged(at);
    if (at + size > this.data.length) return 0;
    const end = at + size - 4;
    if (this.u32(end) !== size) throw this.damaged(at);
    if (type === Block.PACKET) this.readPacket(at, end);
    else if (type === Block.INTERFACE) this.readInterface(at, end);
    else if (type === Block.SIMPLE_PACKET) {
      this.interfaceAt(0, at);
      this.take(
        undefined,
        this.data.subarray(at + 12, Math.min(end, at + 12 + this.u32(at + 8))),
        undefined,
        {},
      );
    } else if (type === PCAPNG_MAGIC) {
      if (this.container) this.sink.end(this.time);
      this.container = "pcapng";
      this.interfaces = [];
      this.time = undefined;
    }
    return size;
  }

  private eachOption(
    from: number,
    end: number,
    take: (code: number, at: number, size: number) => void,
  ): void {
    for (let at = from; at + 4 <= end; ) {
      const size = this.u16(at + 2);
      if (at + 4 + size > end) throw this.damaged(at);
      take(this.u16(at), at + 4, size);
      at += 4 + padded(size);
    }
  }

  private readInterface(start: number, end: number): void {
    const { data } = this;
    const found = { linkType: this.u16(start + 8), ticksPerMs: 1000, offsetMs: 0, isOneStream: false };
    this.eachOption(start + 16, end, (code, at, size) => {
      if (code === BlockOption.NAME)
        found.isOneStream = data.toString("utf8", at, at + size) === INTERFACES[1];
      if (code === BlockOption.TIME_OFFSET && size === 8)
        found.offsetMs =
          1000 * Number(this.isLittleEndian ? data.readBigInt64LE(at) : data.readBigInt64BE(at));
      if (code !== BlockOption.TIME_RESOLUTION) return;
      const exponent = data.readUInt8(at);
      found.ticksPerMs = (exponent & 0x80 ? 2 ** (exponent & 0x7f) : 10 ** exponent) / 1000;
    });
    if (this.interfaces.push(found) > MOST_INTERFACES) throw this.damaged(start);
  }

  private interfaceAt(index: number, at: number): Interface {
    const found = this.interfaces[index];
    if (!found) throw this.damaged(at);
    if (found.linkType !== LINK_TYPE) throw otherLink(this.name, found.linkType);
    return found;
  }

  private readPacket(start: number, end: number): void {
    const { ticksPerMs, offsetMs, isOneStream } = this.interfaceAt(this.u32(start + 8), start);
    const ticks = this.u32(start + 12) * 2 ** 32 + this.u32(start + 16);
    const time = offsetMs + ticks / ticksPerMs;
    const [from, length] = [start + 28, this.u32(start + 20)];
    if (from + length > end || !(Math.abs(time) < LONGEST_TIME_MS)) throw this.damaged(start);
    let channel: TrafficChannel | undefined = isOneStream ? "both" : undefined;
    const comments: Comments = {};
    this.eachOption(from + padded(length), end, (code, at, size) => {
      if (code === BlockOption.FLAGS && size === 4 && !isOneStream) {
        const direction = this.u32(at) & 3;
        if (direction) channel = direction === DIRECTION_FLAGS.tx ? "tx" : "rx";
      } else if (code === BlockOption.COMMENT) {
        const [, key, value] =
          /^(request_id|duration_ms|gap|finding): (.*)/s.exec(this.data.toString("utf8", at, at + size)) ??
          [];
        if (key && value) comments[key as CommentKey] = value;
      }
    });
    this.take(channel, this.data.subarray(from, from + length), ticks === 0 ? undefined : time, comments);
  }

  /** Findings are not read but found again, since the file may have been edited. */
  private take(
    stated: TrafficChannel | undefined,
    bytes: Buffer,
    time: number | undefined,
    comments: Comments,
  ): void {
    const { gap, finding, request_id: id, duration_ms } = comments;
    const before = this.time;
    this.time = time;
    if (gap)
      this.sink.gap(Number(gap) || 0, time, finding?.startsWith("disconnected") ? "disconnected" : undefined);
    if (bytes.length === 0) return;
    const channel = stated ?? directionOf(bytes) ?? this.channel;
    this.channel = channel;
    if (time === undefined || !(Number(duration_ms) > 0)) {
      this.sink.bytes(channel, bytes, time, id);
      return;
    }
    // A slow frame is given in pieces, spread over the time that it took.
    const duration = Math.min(Number(duration_ms), Math.max(0, time - (before ?? 0)));
    const pieces = Math.min(bytes.length, Math.ceil(duration / SLOW_FRAME_MS) + 1);
    const edge = (piece: number) => Math.floor((bytes.length * piece) / pieces);
    for (let piece = 1; piece <= pieces; piece++) {
      const earlier = (duration * (pieces - piece)) / Math.max(1, pieces - 1);
      this.sink.bytes(channel, bytes.subarray(edge(piece - 1), edge(piece)), time - earlier, id);
    }
  }
}
