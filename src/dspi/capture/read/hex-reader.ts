// Lines of hex: plain, from xxd, hexdump -C, od -tx1 or socat -x, or from our own trace.

import type { TrafficChannel, TrafficSink } from "../traffic.ts";
import { LONGEST_TIME_MS } from "../traffic.ts";
import { isProse, readHex, whyNotHex } from "./hex.ts";
import { BadLine, type LineReader } from "./lines.ts";

const XXD_ROW = /^([\da-f]{7,8}): ((?:[\da-f]{2} ?)+?)(?: {2}|$)/i;
const HEXDUMP_ROW = /^([\da-f]{8}(?= {2}.*\|$)|[0-7]{7}(?= ))((?: {1,2}[\da-f]{2})+)(?: +\|.*)?$/i;
const WORD_DUMP_ROW = /^0{7}(?: [\da-f]{4})+$/i;
const LAST_OFFSET = /^[\da-f]{7,8}$/i;
const SOCAT_HEADING = /^([<>])(?: (\d{4}\/\d\d\/\d\d \d\d:\d\d:\d\d)\.(\d+))? +length=(\d+)/;
const SOCAT_BYTES = /^[\da-f]{2}(?: [\da-f]{2})*(?= {2}|$)/i;
const TRACE_LINE = /^(\S+Z) serial request_id=(\S+) event=(\w+) .*\bbytes=((?:[\da-f]{2})+)$/;
/** As serial terminals put before a line. Without brackets or a fraction, it could be three bytes. */
const TIME_STAMP = /^(?:\[(?:[\d/-]+[ T])?\d\d:\d\d:\d\d(?:\.\d+)?\]|(?:[\d/-]+[ T])?\d\d:\d\d:\d\d\.\d+)\s*/;
const LABEL = /^(tx|rx)\b[\s:>=]*/i;
const COMMENT = /(?:#|\/\/).*/;
/** The most that the `*` lines of one dump may stand for. */
const MOST_REPEATED = 16 << 20;

/** socat 1.7.4 prints microseconds in nine digits. */
const socatTime = (date: string, digits: string) =>
  Date.parse(date) +
  (digits.length === 9 && digits.startsWith("000") ? Number(digits) / 1000 : Number(`.${digits}`) * 1000);

const validTime = (time: number) => (time >= 0 && time < LONGEST_TIME_MS ? time : undefined);

export class HexReader implements LineReader {
  /** The lines that were passed over as titles or remarks. */
  readonly skipped = { count: 0, first: 0 };
  private digits = "";
  private channel: TrafficChannel = "both";
  private time: number | undefined;
  /** The bytes that socat's last heading announced and that have yet to come. */
  private socatBytesLeft = 0;
  /** The last row of a dump with offsets, and whether a `*` followed it. */
  private row: { end: number; digits: string; repeats: boolean } | undefined;
  private repeated = 0;

  constructor(private readonly sink: TrafficSink) {}

  line(raw: string, number: number): void {
    const text = raw.trim();
    if (!text || this.readSocat(text) || this.readDump(text, number) || this.readTrace(text)) return;
    const unstamped = text.replace(TIME_STAMP, "");
    const label = LABEL.exec(unstamped);
    const rest = unstamped.slice(label?.[0].length).replace(COMMENT, "");
    const digits = readHex(rest);
    if (typeof digits === "string") {
      if (label) this.switchChannel(label[1]?.toLowerCase() as TrafficChannel);
      this.digits += digits;
    } else if (isProse(rest)) {
      this.skipped.count++;
      this.skipped.first ||= number;
    } else {
      const hint = "Write each byte as two hex digits, and put # before remarks.";
      throw new BadLine(number, whyNotHex(digits.badWord), hint);
    }
  }

  readablePart(text: string): number {
    const lastWord = Math.max(...[" ", ",", ":"].map((separator) => text.lastIndexOf(separator))) + 1;
    const lastPrefix = Math.max(text.lastIndexOf("0x"), text.lastIndexOf("\\x"));
    const boundary = Math.max(lastWord, lastPrefix);
    // Unspaced hex is cut between two bytes, short of a last digit that may begin a `0x`.
    return text.length - boundary < 64 ? boundary : text.length - 2 - ((text.length - boundary) % 2);
  }

  pause(): void {
    if (this.digits) this.sink.bytes(this.channel, Buffer.from(this.digits, "hex"), this.time);
    this.digits = "";
  }

  end(): void {
    this.pause();
    this.sink.end();
  }

  private switchChannel(channel: TrafficChannel, time?: number): void {
    this.pause();
    this.channel = channel;
    this.time = time;
  }

  private readSocat(text: string): boolean {
    const heading = SOCAT_HEADING.exec(text);
    if (heading) {
      const [, arrow, date, fraction = "", length] = heading;
      this.switchChannel(arrow as TrafficChannel, date ? validTime(socatTime(date, fraction)) : undefined);
      this.socatBytesLeft = Number(length);
      return true;
    }
    const digits = this.socatBytesLeft > 0 && SOCAT_BYTES.exec(text)?.[0].replaceAll(" ", "");
    if (!digits) return false;
    this.digits += digits;
    this.socatBytesLeft -= digits.length / 2;
    return true;
  }

  private readDump(text: string, number: number): boolean {
    const { row } = this;
    if (row && text === "*") {
      row.repeats = true;
      return true;
    }
    const match = XXD_ROW.exec(text) ?? HEXDUMP_ROW.exec(text) ?? (row && LAST_OFFSET.exec(text));
    if (!match) {
      if (!WORD_DUMP_ROW.test(text)) return false;
      throw new BadLine(
        number,
        "is a dump of 16-bit words, with the bytes swapped",
        "Use 'hexdump -C' or 'xxd'.",
      );
    }
    const [whole, offsetText = whole, spaced = ""] = match;
    const isOctal = offsetText.length === 7 && text[7] !== ":";
    const offset = Number.parseInt(offsetText, isOctal ? 8 : 16);
    if (row?.repeats) this.repeat(row.digits, offset - row.end, number);
    const digits = spaced.replaceAll(" ", "");
    this.digits += digits;
    this.row = digits ? { end: offset + digits.length / 2, digits, repeats: false } : undefined;
    return true;
  }

  private repeat(digits: string, length: number, number: number): void {
    this.repeated += length;
    if (!(length >= 0 && this.repeated <= MOST_REPEATED)) {
      const hint = "Decode the binary file itself, or dump it with 'hexdump -Cv'.";
      throw new BadLine(
        number,
        "has an offset that makes * stand for less than nothing or over 16 MiB",
        hint,
      );
    }
    this.digits += "".padEnd(2 * length, digits);
  }

  private readTrace(text: string): boolean {
    const [, time = "", id, event, digits] = TRACE_LINE.exec(text) ?? [];
    if (!digits) return /^\S+Z \w+ request_id=/.test(text);
    this.pause();
    this.sink.bytes(
      event === "written" ? "tx" : "rx",
      Buffer.from(digits, "hex"),
      validTime(Date.parse(time)),
      id,
    );
    return true;
  }
}
