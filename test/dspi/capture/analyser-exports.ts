// Bytes written as logic analysers export them. The Saleae layouts follow exports that their users have published.
export interface TimedByte {
  wire: 0 | 1;
  byte: number;
  /** In whole microseconds. */
  at: number;
}

const BYTE_US = 87;

/** Frames on alternate wires, with a pause after each. */
export function onWires(frames: Buffer[], start = 1000): TimedByte[] {
  let at = start;
  return frames.flatMap((frame, index) => {
    const bytes = [...frame].map((byte, place) => ({
      wire: (index % 2) as 0 | 1,
      byte,
      at: at + place * BYTE_US,
    }));
    at += frame.length * BYTE_US + 500;
    return bytes;
  });
}

const hex = (byte: number) => byte.toString(16).toUpperCase().padStart(2, "0");
const name = (wire: number) => (wire ? "Async Serial [1]" : "Async Serial");

export const EXPORTS = {
  "Logic 2's table": [
    'name,type,start_time,duration,"data","error"',
    ({ wire, byte, at }) => `"${name(wire)}","data",${at / 1e6},8.2e-05,0x${hex(byte)},`,
  ],
  "Logic 2's table from a spreadsheet": [
    "name;type;start_time;duration;data",
    ({ wire, byte, at }) => `${name(wire)};data;${String(at / 1e6).replace(".", ",")};0,000082;${byte}`,
  ],
  "Logic 1's results": [
    "Time [s], Analyzer Name, Decoded Protocol Result",
    ({ wire, byte, at }) =>
      `${(at / 1e6).toFixed(15)},${name(wire)},${byte === 0x22 ? '"' : `'${byte}'`} (0x${hex(byte)})`,
  ],
  "sigrok's JSON": [
    '{"traceEvents": [',
    ({ wire, byte, at }) =>
      ["B", "E"]
        .map(
          (ph, end) =>
            `{"ph": "${ph}", "ts": ${at + 69 * end}.000000, "pid": "uart-1", "tid": "${wire ? "TX" : "RX"}", "name": "${hex(byte)}"},`,
        )
        .join("\n"),
  ],
  "sigrok's text": ["", ({ wire, byte, at }) => `${at}-${at + 69} uart-${wire + 1}: ${hex(byte)}`],
  "one Saleae analyzer": [
    "Time [s],Value,Parity Error,Framing Error",
    ({ byte, at }) => `${(at / 1e6).toFixed(15)},0x${hex(byte)},,`,
  ],
} satisfies Record<string, [header: string, row: (byte: TimedByte) => string]>;

export type ExportName = keyof typeof EXPORTS;

export const rowsOf = (form: ExportName, bytes: TimedByte[]) =>
  bytes.map((byte) => `${EXPORTS[form][1](byte)}\n`).join("");
export const exported = (form: ExportName, bytes: TimedByte[]) =>
  `${EXPORTS[form][0]}\n${rowsOf(form, bytes)}`;
