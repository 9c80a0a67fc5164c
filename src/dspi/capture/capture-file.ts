// The capture format, written and read. docs/dspi-captures.md describes it.
import { appendFileSync, fstatSync, openSync } from "node:fs";
import { Failure, messageOf } from "../../core/failure.ts";
import { readStart } from "../../core/read-start.ts";
import { BadLine, type LineReader } from "./read/lines.ts";
import { type GapFinding, preciseIso, preciseNow, type TrafficChannel, type TrafficSink } from "./traffic.ts";

export const CAPTURE_MAGIC = "dspi-capture";
const VERSION = 1;

export type CaptureSource = "owner" | "proxy" | "tap" | "sim";

/** Each line is written as it happens, so a capture can be read while it grows and survives a kill. */
export class CaptureWriter implements TrafficSink {
  /** True if the file held an earlier recording, which this one follows. */
  readonly isAppending: boolean;
  private readonly fd: number;

  constructor(
    private readonly path: string,
    source: CaptureSource,
  ) {
    this.fd = this.attempt(() => openSync(path, "a+"));
    this.isAppending = fstatSync(this.fd).size > 0;
    if (this.isAppending && readStart(path, CAPTURE_MAGIC.length).toString() !== CAPTURE_MAGIC)
      throw new Failure("invalid", `${path} exists and is not a capture.`, {
        hint: "Choose another --save.",
      });
    // The earlier recording may have ended in the middle of a line.
    this.write(
      `${this.isAppending ? "\n" : ""}${CAPTURE_MAGIC} ${VERSION} ${source} ${preciseIso(preciseNow())}`,
    );
  }

  bytes(channel: TrafficChannel, bytes: Buffer, time = preciseNow(), id?: string): void {
    this.write(`${preciseIso(time)} ${channel} ${bytes.toString("hex")}${id ? ` ${encodeURI(id)}` : ""}`);
  }

  gap(missed: number, time = preciseNow(), finding?: GapFinding): void {
    this.write(`${preciseIso(time)} gap ${missed}${finding ? ` ${finding}` : ""}`);
  }

  end(time = preciseNow()): void {
    this.write(`${preciseIso(time)} end`);
  }

  private write(line: string): void {
    this.attempt(() => appendFileSync(this.fd, `${line}\n`));
  }

  private attempt<T>(step: () => T): T {
    try {
      return step();
    } catch (error) {
      throw new Failure("invalid", `Cannot write the capture ${this.path}: ${messageOf(error)}`, {
        hint: "Choose another --save.",
      });
    }
  }
}

const RECORD = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(\.\d{1,9})?Z\s+(\w+)(?:\s+(\w+)(?:\s+(\S+))?)?$/;
const CHANNELS = new Map<string | undefined, TrafficChannel>(
  (["tx", "rx", "a", "b", "both"] as const).map((channel) => [channel, channel]),
);

export class CaptureReader implements LineReader {
  private second = { text: "", time: 0 };
  private time: number | undefined;
  private hasHeader = false;
  /** A damaged line is accepted only as the last of its recording, which a kill or a full disk can cut. */
  private damage: BadLine | undefined;

  constructor(private readonly sink: TrafficSink) {}

  line(raw: string, number: number): void {
    const text = raw.trim();
    if (!text || text.startsWith("#")) return;
    if (text.startsWith(CAPTURE_MAGIC)) this.header(text, number);
    else if (this.damage) throw this.damage;
    else if (this.hasHeader && !this.record(text)) {
      this.damage = new BadLine(number, "is not a line of a capture", "Mend or remove that line.");
    }
  }

  end(): void {
    if (!this.hasHeader)
      throw new BadLine(1, `does not begin with "${CAPTURE_MAGIC}"`, "Leave out --format.");
    if (this.damage) this.sink.gap(0, this.time);
    this.sink.end(this.time);
    this.damage = undefined;
  }

  private header(text: string, number: number): void {
    const version = text.split(/\s+/)[1] ?? "none";
    if (version !== String(VERSION)) {
      const problem = `begins a capture of version ${version.slice(0, 20)}, and this program reads ${VERSION}`;
      throw new BadLine(number, problem, "Install a newer dspi-optocam.");
    }
    if (this.hasHeader) this.end();
    this.hasHeader = true;
  }

  private record(text: string): boolean {
    const [, second, fraction, word, value = "", id] = RECORD.exec(text) ?? [];
    if (second === undefined) return false;
    if (second !== this.second.text) this.second = { text: second, time: Date.parse(`${second}Z`) };
    if (!(this.second.time >= 0)) return false;
    const time = this.second.time + Number(fraction ?? 0) * 1000;
    const channel = CHANNELS.get(word);
    this.time = time;
    if (channel) {
      const bytes = Buffer.from(value, "hex");
      if (!value || bytes.length * 2 !== value.length) return false;
      this.sink.bytes(channel, bytes, time, id);
    } else if (word === "gap" && /^\d{1,15}$/.test(value))
      this.sink.gap(Number(value), time, id === "disconnected" ? id : undefined);
    else if (word === "end") this.sink.end(time);
    else return false;
    return true;
  }
}
