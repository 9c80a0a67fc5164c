import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { completeness } from "../../../src/optocam/photos/formats.ts";

fc.configureGlobal({ seed: 2592, numRuns: 40 });

const hex = (text: string) => Buffer.from(text.replaceAll(" ", ""), "hex");
const latin = (text: string) => Buffer.from(text, "latin1");
/** Gives no more than is asked for, as a file's window may. */
const checkComplete = (bytes: Buffer, mayBeGrowing = true) =>
  completeness(
    { size: bytes.length, from: (at, length) => bytes.subarray(at, at + length) },
    { mayBeGrowing },
  );
const data = fc.uint8Array({ minLength: 1, maxLength: 200 }).map((bytes) => Buffer.from(bytes));

function withLength(bytes: Buffer, extra: number, width = 4) {
  const length = Buffer.alloc(width);
  length.writeUIntBE(bytes.length + extra, 0, width);
  return Buffer.concat([length, bytes]);
}

const stuffed = (bytes: Buffer) =>
  Buffer.from([...bytes].flatMap((byte) => (byte === 0xff ? [0xff, 0] : [byte])));
const box = (type: string, body: Buffer) => withLength(Buffer.concat([latin(type), body]), 4);
const chunk = (type: string, body: Buffer) =>
  withLength(Buffer.concat([latin(type), body, Buffer.alloc(4)]), -8);

const FILES = {
  "JPEG with a thumbnail": (body: Buffer) => [
    hex("ffd8 ffe1"),
    withLength(hex("ffd8 ffda0002 00 ffd9"), 2, 2),
    hex("ffda 0002"),
    stuffed(body),
    hex("ffd0 01 ffd9"),
  ],
  PNG: (body: Buffer) => [hex("89504e470d0a1a0a"), chunk("IDAT", body), chunk("IEND", Buffer.alloc(0))],
  GIF: (body: Buffer) => [
    latin("GIF89a"),
    hex("0100 0100 80 00 00 000000 ffffff 2c 00000000 01000100 00 02"),
    withLength(body, 0, 1),
    hex("00 3b"),
  ],
  MP4: (body: Buffer) => [box("ftyp", latin("isom")), box("mdat", body), box("moov", latin("head"))],
};

const picture = (body: Buffer, header = Buffer.alloc(0)) =>
  Buffer.concat([hex("ffd8"), header, hex("ffda 0002"), stuffed(body), hex("ffd9")]);
const segment = (marker: string, body: Buffer) => Buffer.concat([hex(marker), withLength(body, 2, 2)]);
const xmp = (text: string) => segment("ffe1", latin(`http://ns.adobe.com/xap/1.0/\0${text}`));
const long = (value: number) => value.toString(16).padStart(8, "0");

const WITH_TRAILERS = {
  "JPEG with a second picture"(body: Buffer) {
    const second = picture(body);
    const entries = (offset: number) => `${"00".repeat(20)} ${long(second.length)} ${long(offset)} 00000000`;
    const index = (offset: number) =>
      segment(
        "ffe2",
        hex(`4d504600 4d4d002a 00000008 0001 b002 0007 00000020 0000001a 00000000 ${entries(offset)}`),
      );
    return [picture(body, index(picture(body, index(0)).length - 10)), second];
  },
  "motion photo"(body: Buffer) {
    const video = Buffer.concat(FILES.MP4(body));
    const items = `<rdf:li Item:Semantic="Primary" Item:Length="9"/><rdf:li Item:Length="${video.length}"/>`;
    return [picture(body, xmp(items)), video];
  },
  "older motion photo"(body: Buffer) {
    const video = Buffer.concat(FILES.MP4(body));
    return [picture(body, xmp(`GCamera:MicroVideoOffset="${video.length}"`)), video];
  },
};

describe("whether a file is whole", () => {
  it.each(Object.entries({ ...FILES, ...WITH_TRAILERS }))(
    "a %s is, and no shorter part of it",
    (_, build) => {
      fc.assert(
        fc.property(data, (body) => {
          const file = Buffer.concat(build(body));
          expect(checkComplete(file)).toBe("whole");
          const parts = Array.from(file, (_, length) => checkComplete(file.subarray(0, length)));
          expect(parts).not.toContain("whole");
        }),
      );
    },
  );

  it.each(Object.entries(WITH_TRAILERS))(
    "a %s is short if its trailer is cut, not if it was removed",
    (_, build) => {
      const [first, trailer] = build(latin("data"));
      expect(checkComplete(Buffer.concat([first, trailer.subarray(0, -1)]), false)).toBe("short");
      expect(checkComplete(first, false)).toBe("unknown");
    },
  );

  it.each(Object.entries(FILES))(
    "a %s is never short for a maker's trailer, and whole if that is",
    (_, build) => {
      fc.assert(
        fc.property(data, data, (body, trailer) => {
          const file = Buffer.concat([...build(body), latin("\0\0\x01\x0aImage_UTC_Data"), trailer]);
          expect(checkComplete(file)).toBe("unknown");
          expect(checkComplete(Buffer.concat([file, latin("SEFT")]))).toBe("whole");
          expect(checkComplete(Buffer.concat([...build(body), Buffer.alloc(100)]))).toBe("whole");
        }),
      );
    },
  );

  it("a JPEG with a video that it does not announce is whole only with all of it", () => {
    const file = Buffer.concat([picture(latin("data")), ...FILES.MP4(latin("data"))]);
    expect([checkComplete(file), checkComplete(file.subarray(0, -1))]).toEqual(["whole", "short"]);
  });

  it("any bytes get an answer", () => {
    const start = fc.constantFrom(
      "",
      "\xff\xd8",
      "\x89PNG\r\n\x1a\n",
      "GIF89a",
      "\0\0\0\x01ftyp",
      "RIFF\0\0\0\0WEBP",
    );
    fc.assert(
      fc.property(start, data, (magic, body) => {
        expect(["whole", "short", "unknown"]).toContain(checkComplete(Buffer.concat([latin(magic), body])));
      }),
      { numRuns: 2000 },
    );
  });
});
