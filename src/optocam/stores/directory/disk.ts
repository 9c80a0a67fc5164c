// File operations for a directory that may be a network mount, and so may never answer.
import * as fs from "node:fs";
import { errorCode } from "../../../core/errno.ts";

let unanswered = 0;
let isFrozen = false;

/** Call when an operation has stalled. See `killSelfIfFrozenAtExit`. */
export function noteFrozen(): void {
  isFrozen = true;
}

/** Whether an I/O thread is stuck in a mount that has stopped answering. */
export const isDiskFrozen = () => isFrozen && unanswered > 0;

type Callback<R> = (error: Error | null, result: R) => void;

/** As `promisify`, keeping count of the operations that have not come back. */
const counted =
  <A extends unknown[], R = void>(operation: (...args: [...A, Callback<R>]) => void) =>
  (...args: A) =>
    new Promise<R>((resolve, reject) => {
      operation(...args, (error, result) => {
        if (--unanswered === 0) isFrozen = false;
        if (error) reject(error);
        else resolve(result);
      });
      unanswered++;
    });

// Plain descriptors: a FileHandle for each photo costs more than copying a small one.
export const disk = {
  open: counted<[string, number | string], number>(fs.open),
  close: counted<[number]>(fs.close),
  fsync: counted<[number]>(fs.fsync),
  fstat: counted<[number], fs.Stats>(fs.fstat),
  lstat: counted<[string], fs.Stats>(fs.lstat),
  futimes: counted<[number, Date, Date]>(fs.futimes),
  link: counted<[string, string]>(fs.link),
  rename: counted<[string, string]>(fs.rename),
  unlink: counted<[string]>(fs.unlink),
  mkdir: counted<[string]>(fs.mkdir),
  rmdir: counted<[string]>(fs.rmdir),
  readdir: counted<[string], string[]>(fs.readdir),
  realpath: counted<[string], string>(fs.realpath.native),
  writev: counted<[number, readonly Buffer[], number], number>(fs.writev),
  read: counted<[number, Buffer, number, number, number], number>(fs.read),
};

/** Gives undefined if `operation` fails with one of these codes. */
export const ignoring = <T>(codes: readonly string[], operation: Promise<T>) =>
  operation.catch((error) => {
    if (codes.includes(errorCode(error) ?? "")) return undefined;
    throw error;
  });

export async function withFile<T>(path: string, flags: number | string, use: (fd: number) => Promise<T>) {
  const fd = await disk.open(path, flags);
  try {
    return await use(fd);
  } finally {
    await disk.close(fd);
  }
}

export async function writeAll(fd: number, pieces: readonly Buffer[], position = 0): Promise<void> {
  let written = await disk.writev(fd, pieces, position);
  const next = position + written;
  if (written === pieces.reduce((sum, piece) => sum + piece.length, 0)) return;
  const rest = pieces.flatMap((piece) => {
    written -= piece.length;
    return written >= 0 ? [] : piece.subarray(written);
  });
  await writeAll(fd, rest, next);
}

/** False where the mount or the file's owner does not allow it, which is no reason to refuse a photo. */
export async function setFileDate(fd: number, mtimeMs: number): Promise<boolean> {
  const setting = disk.futimes(fd, new Date(), new Date(Math.floor(mtimeMs))).then(() => true);
  return (await ignoring(["EPERM", "EACCES", "ENOTSUP", "ENOSYS", "EINVAL"], setting)) ?? false;
}

/** Some SMB mounts refuse to sync a directory; there the server decides when a name is durable. */
export const syncDirectory = (path: string) =>
  ignoring(["EINVAL", "ENOTSUP", "ENOSYS"], withFile(path, "r", disk.fsync));

const READ_FLAGS = fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK;
const READ_BYTES = 512 * 1024;
const spareBuffers: Buffer[] = [];

/** Reads a regular file in chunks. False if the name is missing, or is a link, a folder or a pipe. */
export async function readRegular(
  path: string,
  take: (chunk: Buffer) => unknown,
  from = 0,
  to = Number.POSITIVE_INFINITY,
): Promise<boolean> {
  const reading = withFile(path, READ_FLAGS, async (fd) => {
    if (!(await disk.fstat(fd)).isFile()) return false;
    const buffer = spareBuffers.pop() ?? Buffer.allocUnsafeSlow(READ_BYTES);
    for (let position = from; position < to; ) {
      const bytesRead = await disk.read(fd, buffer, 0, buffer.length, position);
      position += bytesRead;
      if (bytesRead === 0) break;
      await take(buffer.subarray(0, bytesRead));
    }
    spareBuffers.push(buffer);
    return true;
  });
  return (await ignoring(["ENOENT", "ENOTDIR", "ELOOP"], reading)) ?? false;
}
