// A logic analyser exports one byte at a time, from one wire or two. This joins the bytes into runs, in time order.
import { SYNC } from "../../protocol/frames.ts";
import type { TrafficChannel, TrafficSink } from "../traffic.ts";
import { BadLine } from "./lines.ts";

/** How far one wire may run ahead of the other in the input. sigrok lets a decoder run 4 MB of samples ahead. */
export const MOST_BYTES_AHEAD = 1 << 17;
/** A run has the time of its last byte, so a long run would look like a pause in the middle of a frame. */
const LONGEST_RUN_MS = 5;
const LONGEST_RUN_BYTES = 1024;

/** The bytes of one wire that have not been passed on, in a ring. */
class Wire {
  readonly bytes = new Uint8Array(MOST_BYTES_AHEAD);
  readonly positions = new Float64Array(MOST_BYTES_AHEAD);
  first = 0;
  count = 0;
  /** A wire that may be the only one is `both`, so that its requests are not blamed for having no replies. */
  channel: TrafficChannel = "both";

  constructor(readonly name: string) {}

  get nextPosition(): number {
    return this.count > 0 ? (this.positions[this.first] as number) : Infinity;
  }
}

/** The wires' names do not give their directions, since one end's TX is the other's RX. The frames do. */
export class WireMerger {
  /** The milliseconds in one unit of position. Undefined if positions give only the order. */
  msPerPosition: number | undefined = 1;
  private readonly wires: Wire[] = [];
  private readonly run = Buffer.allocUnsafe(LONGEST_RUN_BYTES);
  private runLength = 0;
  private runWire: Wire | undefined;
  private runStart = 0;
  private position = -Infinity;

  constructor(private readonly sink: TrafficSink) {}

  /** How many of this wire's bytes are waiting for the other wire. */
  waiting(name: string): number {
    return this.wires.find((wire) => wire.name === name)?.count ?? 0;
  }

  add(name: string, byte: number, position: number, line: number): void {
    const wire = this.wireNamed(name, line);
    const last = (wire.first + wire.count - 1) % MOST_BYTES_AHEAD;
    if (position < (wire.count > 0 ? (wire.positions[last] as number) : this.position)) {
      const hint = "Sort the rows by time. With sigrok, give both wires to one decoder: -P uart:rx=D0:tx=D1";
      throw new BadLine(line, "is earlier than the lines before it", hint);
    }
    const at = (last + 1) % MOST_BYTES_AHEAD;
    wire.bytes[at] = byte;
    wire.positions[at] = position;
    wire.count++;
    const { 0: one, 1: other } = this.wires;
    while (one?.count && other?.count) this.passOn(one.nextPosition <= other.nextPosition ? one : other);
    if (wire.count === MOST_BYTES_AHEAD) this.passOn(wire);
  }

  end(): void {
    for (const wire of this.wires) while (wire.count > 0) this.passOn(wire);
    this.endRun();
    this.sink.end(this.time);
  }

  private get time(): number | undefined {
    return this.msPerPosition && this.runWire ? this.position * this.msPerPosition : undefined;
  }

  private wireNamed(name: string, line: number): Wire {
    for (const wire of this.wires) if (wire.name === name) return wire;
    if (this.wires.length === 2) {
      const hint = "Export only the two serial analyzers that are on the DSPi's wires.";
      throw new BadLine(line, `is from a third wire, "${name.slice(0, 40)}"`, hint);
    }
    const wire = new Wire(name);
    const [first] = this.wires;
    if (first) wire.channel = "<";
    if (first && !this.runWire) first.channel = ">";
    this.wires.push(wire);
    return wire;
  }

  private passOn(wire: Wire): void {
    const byte = wire.bytes[wire.first] as number;
    const position = wire.nextPosition;
    wire.first = (wire.first + 1) % MOST_BYTES_AHEAD;
    wire.count--;
    // Ending a run before each sync byte gives each frame the time of its own last byte.
    const isNewRun =
      byte === SYNC ||
      wire !== this.runWire ||
      this.runLength === LONGEST_RUN_BYTES ||
      (position - this.runStart) * (this.msPerPosition ?? 0) > LONGEST_RUN_MS;
    if (isNewRun) {
      this.endRun();
      this.runWire = wire;
      this.runStart = position;
    }
    this.run[this.runLength++] = byte;
    this.position = position;
  }

  private endRun(): void {
    if (!this.runWire || this.runLength === 0) return;
    const bytes = Buffer.allocUnsafe(this.runLength);
    this.run.copy(bytes, 0, 0, this.runLength);
    this.runLength = 0;
    this.sink.bytes(this.runWire.channel, bytes, this.time);
  }
}
