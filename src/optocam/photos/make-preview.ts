// libjpeg-turbo's programs decode at a fraction of the size, a few rows at a time, in under 10 MB.
// A decoder in JavaScript needs 200 MB for the same photo.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { open } from "node:fs/promises";
import { buffer, text } from "node:stream/consumers";
import { imageMeta } from "image-meta";
import { clamp } from "../../core/clamp.ts";
import { errorCode } from "../../core/errno.ts";
import { messageOf } from "../../core/failure.ts";

const LONGER_SIDE = 640;
/** The size comes after any EXIF data, thumbnail and colour profile. */
const HEADER_BYTES = 512 * 1024;
const LARGEST_BYTES = 256 * 1024;
const TIMEOUT_S = 20;
/** What turns a photo upright, by its EXIF orientation. */
const TURNS = [
  "",
  "",
  "-flip horizontal",
  "-rotate 180",
  "-flip vertical",
  "-transpose",
  "-rotate 90",
  "-transverse",
  "-rotate 270",
];

export class NoPreview extends Error {}

export class MissingPrograms extends NoPreview {
  constructor() {
    super("djpeg and cjpeg are not installed. Run: sudo apt install libjpeg-turbo-progs");
  }
}

/** Only numbers and the words above reach the shell. The photo is its standard input. */
function pipelineFor(header: Buffer): string {
  if (header[0] !== 0xff || header[1] !== 0xd8) throw new NoPreview("it is not a JPEG");
  const { width = 1, height = 1, orientation = 1 } = imageMeta(header);
  const eighths = clamp(Math.round((8 * LONGER_SIDE) / Math.max(width, height)), 1, 8);
  return [
    // A progressive JPEG must be held whole, so a large one is refused.
    `djpeg -fast -pnm -maxmemory 32m -scale ${eighths}/8`,
    "cjpeg -quality 60 -optimize",
    ...(TURNS[orientation] ? [`jpegtran -trim -optimize ${TURNS[orientation]}`] : []),
  ].join(" | ");
}

/** Gives a JPEG of about 640 pixels, with none of the photo's metadata. Throws `NoPreview` whatever the cause. */
export async function makePreview(path: string, signal: AbortSignal): Promise<Buffer> {
  try {
    const file = await open(path);
    try {
      const { buffer: header, bytesRead } = await file.read(
        Buffer.allocUnsafe(HEADER_BYTES),
        0,
        HEADER_BYTES,
        0,
      );
      return await run(pipelineFor(header.subarray(0, bytesRead)), file.fd, signal);
    } finally {
      await file.close();
    }
  } catch (error) {
    throw error instanceof NoPreview ? error : new NoPreview(errorCode(error) ?? messageOf(error));
  }
}

/** Throws `NoPreview` unless each program that a preview needs works. */
export async function checkPreviewPrograms(): Promise<void> {
  const onePixel = "printf 'P5 1 1 255 x' | cjpeg | djpeg | cjpeg | jpegtran";
  await run(onePixel, "ignore", new AbortController().signal);
}

async function run(pipeline: string, input: number | "ignore", signal: AbortSignal): Promise<Buffer> {
  const child = spawn("nice", ["-n", "19", "sh", "-c", `ulimit -t ${TIMEOUT_S}; ${pipeline}`], {
    stdio: [input, "pipe", "pipe"],
    signal,
  });
  const { stdout, stderr } = child;
  if (!stdout || !stderr) throw new NoPreview("no program could be started");
  const [jpeg, complaint, [code]] = await Promise.all([buffer(stdout), text(stderr), once(child, "close")]);
  if (code === 127) throw new MissingPrograms();
  if (code !== 0) throw new NoPreview(complaint.split("\n")[0] || `its decoder ended with ${code}`);
  if (jpeg.length > LARGEST_BYTES) throw new NoPreview("its preview would be too large");
  return jpeg;
}
