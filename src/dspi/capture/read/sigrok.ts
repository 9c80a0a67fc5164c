// What sigrok-cli prints for its UART decoder: lines of text, or with --protocol-decoder-jsontrace, of JSON.
import { BadLine, type LineReader } from "./lines.ts";
import type { WireMerger } from "./wires.ts";

const TEXT_LINE = /^(?:(\d+)-\d+\s+)?(uart-\d+):\s*(.*)$/;
const BYTE = /^[\da-f]{2}$/i;
const NOT_DATA = /^(?:[01]$|Start bit|Stop bit|Parity |Frame error|Break)/;
const DATA_ROW = /^[RT]X$/;
const HINT = "Run sigrok-cli with: -P uart:rx=D0:tx=D1 -A uart=rx-data:tx-data --protocol-decoder-jsontrace";

export class SigrokReader implements LineReader {
  private decoder: string | undefined;

  constructor(
    private readonly wires: WireMerger,
    private readonly sampleRate: number | undefined,
  ) {}

  line(raw: string, number: number): void {
    const text = raw.trim();
    if (text.startsWith('{"ph": "E"')) return;
    if (/^\{[^[]*"ph"/.test(text)) this.readEvent(text, number);
    else if (/\buart-\d+:/.test(text)) this.readText(text, number);
    else if (text.includes('"ph"')) throw new BadLine(number, "is not as sigrok-cli wrote it", HINT);
    // Any other line is a bracket of the JSON, a remark, or another decoder's.
  }

  end(): void {
    this.wires.end();
  }

  private readEvent(text: string, number: number): void {
    let event: Record<string, unknown>;
    try {
      event = JSON.parse(text.endsWith(",") ? text.slice(0, -1) : text);
    } catch {
      throw new BadLine(number, "is not a whole event", "Mend or remove that line.");
    }
    const { ph, ts, pid, tid, name } = event;
    if (ph !== "B" || !String(pid).startsWith("uart") || !DATA_ROW.test(String(tid))) return;
    if (typeof ts !== "number" || !(ts >= 0 && ts < 1e15)) throw new BadLine(number, "has no time", HINT);
    this.take(`${pid} ${tid}`, String(name), ts / 1000, number);
  }

  private readText(text: string, number: number): void {
    const [, sample, decoder, value = ""] = TEXT_LINE.exec(text) ?? [];
    if (!decoder || Number(sample) > 1e15) throw new BadLine(number, "is not as sigrok-cli wrote it", HINT);
    this.decoder ??= decoder;
    // sigrok prints a long stretch of one decoder and then of the other.
    if (sample === undefined && decoder !== this.decoder)
      throw new BadLine(number, "is from a second decoder, and nothing gives the order of the two", HINT);
    this.wires.msPerPosition = sample && this.sampleRate ? 1000 / this.sampleRate : undefined;
    this.take(decoder, value, Number(sample ?? number), number);
  }

  private take(wire: string, value: string, position: number, number: number): void {
    if (BYTE.test(value)) this.wires.add(wire, Number.parseInt(value, 16), position, number);
    else if (!NOT_DATA.test(value))
      throw new BadLine(number, `has "${value.slice(0, 24)}", which is not a byte in hex`, HINT);
  }
}
