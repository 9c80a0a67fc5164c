// Whether a file's own structure shows it to be complete.

/** `unknown`: not a format that says where it ends. */
export type Wholeness = "whole" | "short" | "unknown";

export interface Bytes {
  size: number;
  /** The bytes from `position`: at least `length` of them, unless the file ends first. */
  from(position: number, length: number): Buffer;
}

const ascii = (bytes: Bytes, at: number, length: number) =>
  bytes.from(at, length).toString("latin1", 0, length);
const byteAt = (bytes: Bytes, at: number) => bytes.from(at, 1)[0];

const START_OF_SCAN = 0xda;
const END_OF_IMAGE = 0xd9;

/** ITU-T T.81, annex B. Thumbnails hold end markers of their own and trailers follow the real one. */
function jpegIsWhole(bytes: Bytes): boolean {
  let hasScan = false;
  for (let at = 2; at + 2 <= bytes.size; ) {
    const window = bytes.from(at, 4);
    const marker = window[1] ?? 0;
    if (window[0] !== 0xff) {
      const next = window.indexOf(0xff);
      at += next < 0 ? Math.max(window.length, 1) : next;
    } else if (marker === END_OF_IMAGE) return hasScan;
    else if (marker === 0xff) at += 1;
    else if (marker <= 0x01 || (marker >= 0xd0 && marker <= 0xd8)) at += 2;
    else if (window.length < 4) return false;
    else {
      at += 2 + window.readUInt16BE(2);
      if (marker !== START_OF_SCAN || hasScan) continue;
      hasScan = true;
      // Scan data never holds a marker, so this ending settles it without reading the rest.
      if (at + 2 <= bytes.size && ascii(bytes, bytes.size - 2, 2) === "\xff\xd9") return true;
    }
  }
  return false;
}

function pngIsWhole(bytes: Bytes): boolean {
  for (let at = 8; at + 12 <= bytes.size; at += 12 + bytes.from(at, 4).readUInt32BE()) {
    if (ascii(bytes, at + 4, 4) === "IEND") return true;
  }
  return false;
}

function gifIsWhole(bytes: Bytes): boolean {
  const palette = (flags = 0) => (flags & 0x80 ? 3 << ((flags & 7) + 1) : 0);
  for (let at = 13 + palette(byteAt(bytes, 10)); at < bytes.size; at++) {
    const block = byteAt(bytes, at);
    if (block !== 0x21 && block !== 0x2c) return block === 0x3b;
    at += block === 0x21 ? 2 : 11 + palette(byteAt(bytes, at + 9));
    for (let length = byteAt(bytes, at); length; length = byteAt(bytes, at)) at += 1 + length;
  }
  return false;
}

/** ISO 14496-12: MP4, MOV, HEIF and AVIF. */
function boxes(bytes: Bytes): Wholeness {
  const seen = new Set<string>();
  let at = 0;
  while (at + 8 <= bytes.size) {
    const head = bytes.from(at, 16);
    const type = head.toString("latin1", 4, 8);
    const isLong = head.readUInt32BE() === 1 && head.length >= 16;
    const length = isLong ? Number(head.readBigUInt64BE(8)) : head.readUInt32BE();
    // An open-ended box, or a fragmented recording, looks the same finished or not.
    if (length < 8 || type === "moof") return "unknown";
    if (type === "moov" && bytes.from(at, 4096).subarray(0, 4096).includes("mvex")) return "unknown";
    if (["mdat", "moov", "meta"].includes(type)) seen.add(type);
    at += length;
  }
  return at === bytes.size && seen.has("mdat") && seen.size > 1 ? "whole" : "short";
}

export function wholeness(bytes: Bytes): Wholeness {
  const head = ascii(bytes, 0, 12);
  const verdict = (isWhole: boolean) => (isWhole ? "whole" : "short");
  if (head.startsWith("\xff\xd8")) return verdict(jpegIsWhole(bytes));
  if (head.startsWith("\x89PNG")) return verdict(pngIsWhole(bytes));
  if (head.startsWith("GIF8")) return verdict(gifIsWhole(bytes));
  if (head.startsWith("ftyp", 4)) return boxes(bytes);
  if (head.startsWith("WEBP", 8)) return verdict(bytes.from(4, 4).readUInt32LE() + 8 <= bytes.size);
  // A power cut leaves an empty file, or one of zeros.
  return /^\0*$/.test(head) ? "short" : "unknown";
}
