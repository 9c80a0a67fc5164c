import { createHash, hash } from "node:crypto";
import { closeSync, constants, fstatSync, openSync, read, readSync, readvSync } from "node:fs";
import { promisify } from "node:util";
import { errorCode, Failure, messageOf } from "../../cli/outcome.ts";
import { type Bytes, type Wholeness, wholeness } from "./formats.ts";
import type { Photo } from "./scan.ts";

const SLAB_BYTES = 512 * 1024;
/** A file up to this size is read once and kept. A larger one is read again for each use. */
export const KEPT_BYTES = 16 * SLAB_BYTES;

const spareSlabs: Buffer[] = [];
const takeSlab = () => spareSlabs.pop() ?? Buffer.allocUnsafeSlow(SLAB_BYTES);
const readAt = promisify(read);

/** The file is no longer the one that was looked at. */
export class Changed extends Failure {
  constructor() {
    super("failed", "it changed while it was read");
  }
}

export class Unreadable extends Failure {
  constructor(cause: unknown) {
    super("failed", `cannot read it: ${messageOf(cause).split(",")[0]}`, { cause });
  }
}

function explain(error: unknown): unknown {
  if (error instanceof Failure) return error;
  return ["ENOENT", "ELOOP"].includes(errorCode(error) ?? "") ? new Changed() : new Unreadable(error);
}

function checkStill(fd: number, photo: Photo): void {
  if (!photo.isStill(fstatSync(fd))) throw new Changed();
}

const openPhoto = ({ path }: Photo) =>
  openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);

/** Whatever `use` learns is true of the very file that `photo` describes. */
function withOpen<T>(photo: Photo, use: (fd: number) => T): T {
  let fd: number | undefined;
  try {
    fd = openPhoto(photo);
    const result = use(fd);
    checkStill(fd, photo);
    return result;
  } catch (error) {
    throw explain(error);
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

const window = Buffer.allocUnsafeSlow(64 * 1024);

/** `head` is the start of the file, if that has been read already. */
function bytesOfFile(fd: number, size: number, head: Buffer = window.subarray(0, 0)): Bytes {
  let held = head;
  let start = 0;
  return {
    size,
    from(position, length) {
      if (position >= size) return window.subarray(0, 0);
      const [end, needed] = [start + held.length, Math.min(position + length, size)];
      if (position < start || needed > end) {
        // Most looks need only a header and an ending; a walk through the data earns longer reads.
        const wanted = position >= start && position <= end && end > 0 ? window.length : 4096;
        start = position;
        held = window.subarray(0, readSync(fd, window, 0, wanted, position));
        if (start + held.length < needed) throw new Changed();
      }
      return held.subarray(position - start);
    },
  };
}

export const lookAt = (photo: Photo): Wholeness =>
  withOpen(photo, (fd) => wholeness(bytesOfFile(fd, photo.size)));

async function* streamed(photo: Photo): AsyncGenerator<Buffer> {
  const slab = takeSlab();
  let fd: number | undefined;
  try {
    fd = openPhoto(photo);
    for (let at = 0; at < photo.size; ) {
      const { bytesRead } = await readAt(fd, slab, 0, Math.min(SLAB_BYTES, photo.size - at), at);
      // Before each chunk, so that a store never receives the whole of a file that changed.
      checkStill(fd, photo);
      if (bytesRead === 0) throw new Changed();
      at += bytesRead;
      yield slab.subarray(0, bytesRead);
    }
    spareSlabs.push(slab);
  } catch (error) {
    throw explain(error);
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** Reads and hashes a photo. Call `recycle` once nothing can still be using its chunks. */
export async function readPhoto(photo: Photo, onHashed?: () => void) {
  const { size } = photo;
  const isKept = size <= KEPT_BYTES;
  const slabs = Array.from({ length: isKept ? Math.ceil(size / SLAB_BYTES) : 0 }, takeSlab);
  const kept = slabs.map((slab, index) => slab.subarray(0, Math.min(SLAB_BYTES, size - index * SLAB_BYTES)));
  const isDamaged = withOpen(photo, (fd) => {
    if (kept.length > 0 && readvSync(fd, kept, 0) !== size) throw new Changed();
    return wholeness(bytesOfFile(fd, size, kept[0])) === "short";
  });
  const source = () => (isKept ? kept : streamed(photo));
  const digest = async (algorithm: string, onChunk?: () => void) => {
    if (kept[0]?.length === size) return hash(algorithm, kept[0], "buffer");
    const running = createHash(algorithm);
    for await (const chunk of source()) {
      running.update(chunk);
      onChunk?.();
    }
    return running.digest();
  };
  return {
    size,
    isDamaged,
    sha256: (await digest("sha256", onHashed)).toString("hex"),
    digest,
    inMemory: isKept ? kept : undefined,
    async *chunks() {
      yield* source();
    },
    recycle: () => void spareSlabs.push(...slabs.splice(0)),
  };
}

export async function hashPhoto(photo: Photo): Promise<string> {
  const { sha256, recycle } = await readPhoto(photo);
  recycle();
  return sha256;
}
