import fc from "fast-check";
import { expect, it } from "vitest";
import { crc16, rangeCrcs } from "../../../src/dspi/protocol/crc.ts";
import { encodeReply, MAX_PAYLOAD } from "../../../src/dspi/protocol/frames.ts";
import { FrameParser } from "../../../src/dspi/protocol/parser.ts";
import { FRAME_NAMES, frame } from "../rig.ts";

const SEEDED = { seed: 20270103, numRuns: 300 };
const anyFrame = fc.constantFrom(...FRAME_NAMES).map(frame);
const chunkSizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
// Mostly bytes that begin frames, since random ones almost never do.
const noise = fc
  .array(fc.oneof(fc.constantFrom(0xa5, 0x01, 0x02, 0x81, 0x82, 0x40, 0), fc.nat(255)), { maxLength: 30 })
  .map(Buffer.from);

function parse(stream: Buffer, sizes = [stream.length]) {
  const pieces: { kind: string; bytes: Buffer }[] = [];
  const parser = new FrameParser((kind, bytes) => pieces.push({ kind, bytes }));
  for (let at = 0, turn = 0; at < stream.length; turn++) {
    const size = sizes[turn % sizes.length];
    parser.push(stream.subarray(at, at + size));
    at += size;
  }
  parser.flush();
  return pieces;
}

const whole = (pieces: ReturnType<typeof parse>) =>
  pieces.filter(({ kind }) => kind !== "noise" && kind !== "bad_crc").map(({ bytes }) => bytes);

it("finds every frame among noise, however the stream is cut, and loses no byte", () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(noise, anyFrame), { minLength: 1 }), chunkSizes, (parts, sizes) => {
      const stream = Buffer.concat(parts.flat());
      const pieces = parse(stream, sizes);
      expect(whole(pieces)).toEqual(parts.map(([, good]) => good));
      expect(Buffer.concat(pieces.map(({ bytes }) => bytes))).toEqual(stream);
    }),
    SEEDED,
  );
});

it("never passes a frame with a flipped bit, and finds the next one", () => {
  fc.assert(
    fc.property(anyFrame, fc.nat(), anyFrame, chunkSizes, (victim, bit, next, sizes) => {
      const damaged = Buffer.from(victim);
      damaged[(bit >> 3) % damaged.length] ^= 1 << (bit & 7);
      expect(whole(parse(Buffer.concat([damaged, next]), sizes))).toEqual([next]);
    }),
    SEEDED,
  );
});

it("tells the kinds apart", () => {
  const cut = frame("name-reply").subarray(0, 20);
  const stream = Buffer.concat([
    frame("probe"),
    Buffer.of(1, 2),
    frame("notify-band"),
    cut,
    frame("set-ok"),
    frame("name-reply"),
  ]);
  expect(parse(stream).map(({ kind }) => kind)).toEqual([
    "request",
    "noise",
    "notify",
    "bad_crc",
    "reply",
    "reply",
  ]);
});

it("holds back no more than one frame, whatever a header claims", () => {
  const parser = new FrameParser(() => {});
  parser.push(Buffer.of(0xa5, 0x82, 0, 0xff, 0xff));
  expect(parser.pending).toBe(0);
  for (let i = 0; i < 200; i++) {
    parser.push(Buffer.concat([Buffer.of(0xa5, 0x82, 0, 0x00, 0x20), Buffer.alloc(500)]));
    expect(parser.pending).toBeLessThan(MAX_PAYLOAD + 11);
  }
});

it("gives any range the same CRC from running values as from its bytes", () => {
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 9000, size: "max" }), fc.nat(), fc.nat(), (bytes, one, other) => {
      const [start, end] = [one, other].map((at) => at % (bytes.length + 1)).sort((a, b) => a - b);
      expect(rangeCrcs(bytes)(start, end)).toBe(crc16(bytes, start, end));
    }),
    SEEDED,
  );
});

it("finds frames among a megabyte of false 8 KB headers, without reading 8 KB for each", () => {
  const falseHeaders = Buffer.alloc(500_000, Buffer.of(0xa5, 0x82, 0, 0x00, 0x20));
  const frames = [
    frame("probe"),
    encodeReply({ type: "get", status: 0, payload: Buffer.alloc(MAX_PAYLOAD, 7) }),
  ];
  const before = process.cpuUsage();
  const pieces = parse(Buffer.concat(frames.flatMap((good) => [falseHeaders, good])), [65_536]);
  // Reading them all takes about five seconds.
  expect(process.cpuUsage(before).user).toBeLessThan(1_500_000);
  expect(whole(pieces)).toEqual(frames);
});
