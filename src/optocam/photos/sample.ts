// FAT and exFAT keep no change time, and number their files afresh at each mount. On a card that was formatted
// and shot again with no clock, a new photo can match an old one in everything but its bytes.
import { createHash } from "node:crypto";
import { closeSync, constants, openSync, readSync } from "node:fs";
import { errorCode } from "../../core/errno.ts";

const PIECE_BYTES = 4096;
const piece = Buffer.allocUnsafeSlow(PIECE_BYTES);

/** FAT and exFAT count in steps of 10 ms or more. A file system with a true change time counts nanoseconds. */
export const needsSample = ({ ctimeMs }: { ctimeMs: number }) => ctimeMs % 10 === 0;

/** The end of a file's fingerprint: a hash of its start, middle and end, or "" where its times are enough. */
export function contentSample(file: { path: string; size: number; ctimeMs: number }): string {
  if (!needsSample(file)) return "";
  const last = Math.max(0, file.size - PIECE_BYTES);
  const hash = createHash("sha256");
  let fd: number | undefined;
  try {
    fd = openSync(file.path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    for (const position of [0, Math.floor(last / 2), last]) {
      hash.update(piece.subarray(0, readSync(fd, piece, 0, PIECE_BYTES, position)));
    }
    return `+${hash.digest("base64url").slice(0, 11)}`;
  } catch (error) {
    if (!errorCode(error)) throw error;
    // The file is then queued, and its upload fails with the reason.
    return "+unreadable";
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}
