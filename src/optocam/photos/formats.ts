// Whether a file's own structure shows it to be complete.
import type { Bytes } from "./bytes.ts";
import { jpegLayout } from "./jpeg.ts";

/** `unknown`: nothing is known to be missing, but more may be on its way. */
export type Completeness = "whole" | "short" | "unknown";

const ascii = (bytes: Bytes, at: number, length: number) =>
  bytes.from(at, length).toString("latin1", 0, length);
const byteAt = (bytes: Bytes, at: number) => bytes.from(at, 1)[0];

/** The last bytes of the trailers that Samsung and Insta360 append. */
const TRAILER_ENDINGS = ["SEFT", "8db42d694ccc418790edff439fe026bf"];
const LONGEST_PADDING = 64 * 1024;

/** Checks what follows the content, which ends at `end`. A maker's trailer may be half written. */
function checkTrailer(bytes: Bytes, end: number): Completeness {
  const length = bytes.size - end;
  if (length <= 0) return length === 0 ? "whole" : "short";
  const endsIn = (text: string) =>
    length >= text.length && ascii(bytes, bytes.size - text.length, text.length) === text;
  if (TRAILER_ENDINGS.some(endsIn)) return "whole";
  // A lone 0xff, or three zeros, also begin a further picture or a box.
  const isPadding =
    length >= 8 && length <= LONGEST_PADDING && /^(\0+|\xff+)$/.test(ascii(bytes, end, length));
  return isPadding ? "whole" : "unknown";
}

function checkJpeg(bytes: Bytes, mayBeGrowing: boolean): Completeness {
  const layout = jpegLayout(bytes, !mayBeGrowing);
  if (!layout) return "short";
  const { pictureEnd, announcedEnd } = layout;
  // Editors drop the trailer and keep the header that announces it.
  if (bytes.size === pictureEnd && announcedEnd > pictureEnd) return "unknown";
  if (ascii(bytes, announcedEnd + 4, 4) === "ftyp") return checkBoxes(bytes, announcedEnd);
  return checkTrailer(bytes, announcedEnd);
}

function checkPng(bytes: Bytes): Completeness {
  for (let at = 8; at + 12 <= bytes.size; at += 12 + bytes.from(at, 4).readUInt32BE()) {
    if (ascii(bytes, at + 4, 4) === "IEND") return checkTrailer(bytes, at + 12);
  }
  return "short";
}

function checkGif(bytes: Bytes): Completeness {
  const palette = (flags = 0) => (flags & 0x80 ? 3 << ((flags & 7) + 1) : 0);
  for (let at = 13 + palette(byteAt(bytes, 10)); at < bytes.size; at++) {
    const block = byteAt(bytes, at);
    if (block !== 0x21 && block !== 0x2c) return block === 0x3b ? checkTrailer(bytes, at + 1) : "short";
    at += block === 0x21 ? 2 : 11 + palette(byteAt(bytes, at + 9));
    for (let length = byteAt(bytes, at); length; length = byteAt(bytes, at)) at += 1 + length;
  }
  return "short";
}

function checkWebp(bytes: Bytes): Completeness {
  const length = bytes.from(4, 4).readUInt32LE();
  // An animation's length is filled in when it ends.
  return length === 0 ? "unknown" : checkTrailer(bytes, length + 8);
}

const CONTENT_BOXES = ["mdat", "moov", "meta"];
const USUAL_BOXES = [...CONTENT_BOXES, "moof", "uuid", "udta", "free", "skip", "wide", "mpvd", "sefd"];

/** ISO 14496-12: MP4, MOV, HEIF and AVIF. */
function checkBoxes(bytes: Bytes, start = 0): Completeness {
  const seen = new Set<string>();
  const hasContent = () => seen.has("mdat") && seen.size > 1;
  let at = start;
  while (at + 8 <= bytes.size) {
    const head = bytes.from(at, 16);
    const type = head.toString("latin1", 4, 8);
    const isLong = head.readUInt32BE() === 1 && head.length >= 16;
    const length = isLong ? Number(head.readBigUInt64BE(8)) : head.readUInt32BE();
    const fits = length >= 8 && at + length <= bytes.size;
    // A maker's trailer is no box, so its first bytes are no length.
    if (!fits && hasContent() && !USUAL_BOXES.includes(type)) break;
    // An open-ended box, or a fragmented recording, looks the same finished or not.
    if (length < 8 || type === "moof") return "unknown";
    if (type === "moov" && bytes.from(at, 4096).subarray(0, 4096).includes("mvex")) return "unknown";
    if (CONTENT_BOXES.includes(type)) seen.add(type);
    at += length;
  }
  return hasContent() ? checkTrailer(bytes, at) : "short";
}

export interface CompletenessOptions {
  /** It has a video's name, so a picture at its start is only the first frame. */
  isVideo?: boolean;
  /** It was written to a moment ago, so it is worth reading to the end for a second frame. */
  mayBeGrowing?: boolean;
}

export function completeness(
  bytes: Bytes,
  { isVideo, mayBeGrowing = false }: CompletenessOptions = {},
): Completeness {
  const head = ascii(bytes, 0, 12);
  if (head.startsWith("ftyp", 4)) return checkBoxes(bytes);
  // A power cut leaves an empty file, or one of zeros.
  if (/^\0*$/.test(head)) return "short";
  if (isVideo) return "unknown";
  if (head.startsWith("\xff\xd8")) return checkJpeg(bytes, mayBeGrowing);
  if (head.startsWith("\x89PNG")) return checkPng(bytes);
  if (head.startsWith("GIF8")) return checkGif(bytes);
  return head.startsWith("WEBP", 8) ? checkWebp(bytes) : "unknown";
}
