// Where a JPEG's first picture ends, and how much its header says will follow.
import type { Bytes } from "./bytes.ts";

const START_OF_SCAN = 0xda;
const END_OF_IMAGE = 0xd9;
const APP1 = 0xe1;
const APP2 = 0xe2;

export interface JpegLayout {
  pictureEnd: number;
  /** The end of the last picture or video that the header announces, or else `pictureEnd`. */
  announcedEnd: number;
}

/** CIPA DC-007, 5.2: the end of the last picture in a Multi-Picture index, counted from its TIFF header. */
function multiPictureEnd(tiff: Buffer): number {
  const view = new DataView(tiff.buffer, tiff.byteOffset, tiff.length);
  const isLittle = tiff[0] === 0x49;
  const short = (at: number) => (at + 2 <= tiff.length ? view.getUint16(at, isLittle) : 0);
  const long = (at: number) => (at + 4 <= tiff.length ? view.getUint32(at, isLittle) : 0);
  const fields = Array.from({ length: short(long(4)) }, (_, index) => long(4) + 2 + 12 * index);
  const entries = fields.find((field) => short(field) === 0xb002);
  if (entries === undefined) return 0;
  const first = long(entries + 8);
  const last = Math.min(first + long(entries + 4), tiff.length);
  let end = 0;
  // Each entry has a size and an offset. The first is the picture that holds the index.
  for (let at = first + 16; at < last; at += 16) end = Math.max(end, long(at + 4) + long(at + 8));
  return end;
}

/** The bytes that XMP announces after the picture: Android's Motion Photo format, and the older MicroVideo. */
function xmpTrailerBytes(xmp: string): number {
  const numberIn = (text: string, name: string) =>
    Number(new RegExp(`${name}(?:=["']|>)(\\d+)`).exec(text)?.[1] ?? 0);
  const items = xmp.split("<rdf:li").filter((item) => !/Item:Semantic\W+Primary/.test(item));
  const lengths = items.reduce((sum, item) => sum + numberIn(item, "Item:Length"), 0);
  return Math.max(lengths, numberIn(xmp, "MicroVideoOffset"));
}

/** The offset in `data` of the next 0xff that is not a stuffed byte of scan data. */
function nextMarker(data: Buffer): number {
  let at = data.indexOf(0xff);
  while (at >= 0 && data[at + 1] === 0) at = data.indexOf(0xff, at + 2);
  return at < 0 ? Math.max(data.length, 1) : at;
}

/**
 * ITU-T T.81, annex B. Thumbnails hold end markers of their own, so the segments are walked. Undefined if
 * the picture is cut short. With `trustEnding`, a file that announces nothing and ends in an end marker is
 * taken for one picture, and its scan data is not read.
 */
export function jpegLayout(bytes: Bytes, trustEnding: boolean): JpegLayout | undefined {
  let hasScan = false;
  let picturesEnd = 0;
  let trailerBytes = 0;
  const endingAt = (pictureEnd: number) => ({
    pictureEnd,
    announcedEnd: Math.max(picturesEnd, pictureEnd + trailerBytes),
  });
  for (let at = 2; at + 2 <= bytes.size; ) {
    const window = bytes.from(at, 4);
    const marker = window[1] ?? 0;
    if (window[0] !== 0xff) at += nextMarker(window);
    else if (marker === END_OF_IMAGE) return hasScan ? endingAt(at + 2) : undefined;
    else if (marker === 0xff) at += 1;
    else if (marker <= 0x01 || (marker >= 0xd0 && marker <= 0xd8)) at += 2;
    else if (window.length < 4) return undefined;
    else {
      const start = at + 4;
      const length = Math.max(0, window.readUInt16BE(2) - 2);
      const body = () => bytes.from(start, length).subarray(0, length);
      const name = marker === APP1 || marker === APP2 ? bytes.from(start, 4).toString("latin1", 0, 4) : "";
      if (name === "MPF\0") picturesEnd ||= start + 4 + multiPictureEnd(body().subarray(4));
      if (name === "http") trailerBytes ||= xmpTrailerBytes(body().toString("latin1"));
      at = start + length;
      if (marker !== START_OF_SCAN || hasScan) continue;
      hasScan = true;
      const isPlain = picturesEnd <= at && trailerBytes === 0;
      const ending = trustEnding && isPlain && at + 2 <= bytes.size && bytes.from(bytes.size - 2, 2);
      if (ending && ending[0] === 0xff && ending[1] === END_OF_IMAGE) return endingAt(bytes.size);
    }
  }
  return undefined;
}
