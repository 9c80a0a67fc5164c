import { createHash, hash } from "node:crypto";
import { closeSync, constants, fstatSync, openSync, read, readSync, readv } from "node:fs";
import { promisify } from "node:util";
import { errorCode } from "../../core/errno.ts";
import { Failure } from "../../core/failure.ts";
import type { Bytes } from "./bytes.ts";
import { isVideoName } from "./file-types.ts";
import { type Completeness, completeness } from "./formats.ts";
import { cannotRead, type Photo } from "./scan.ts";

const BUFFER_BYTES = 512 * 1024;
/** A file up to this size is read once and kept. A larger one is read again for each use. */
export const KEPT_BYTES = 16 * BUFFER_BYTES;

const bufferPool: Buffer[] = [];
const takeBuffer = () => bufferPool.pop() ?? Buffer.allocUnsafeSlow(BUFFER_BYTES);
const readAt = promisify(read);
const readInto = promisify(readv);

/** The file is no longer the one that was looked at. */
export class FileChanged extends Failure {
  constructor() {
    super("failed", "it changed while it was read");
  }
}

export class Unreadable extends Failure {
  constructor(cause: unknown) {
    super("failed", cannotRead(cause), { cause });
  }
}

function explain(error: unknown): unknown {
  if (error instanceof Failure) return error;
  return ["ENOENT", "ELOOP"].includes(errorCode(error) ?? "") ? new FileChanged() : new Unreadable(error);
}

function checkUnchanged(fd: number, photo: Photo): void {
  if (!photo.matches(fstatSync(fd))) throw new FileChanged();
}

function openPhoto({ path }: Photo): number {
  try {
    return openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  } catch (error) {
    throw explain(error);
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
        // Most checks need only the start and the end of a file. A long read pays only when reading on in order.
        const wanted =
          position >= start && position <= end && end > 0 ? window.length : Math.max(4096, length);
        start = position;
        held = window.subarray(0, readSync(fd, window, 0, wanted, position));
        if (start + held.length < needed) throw new FileChanged();
      }
      return held.subarray(position - start);
    },
  };
}

/** Throws if the file is no longer the one that `photo` describes. `head` is its start, if that has been read. */
function checkComplete(fd: number, photo: Photo, mayBeGrowing: boolean, head?: Buffer): Completeness {
  const isVideo = isVideoName(photo.path);
  const verdict = completeness(bytesOfFile(fd, photo.size, head), { isVideo, mayBeGrowing });
  checkUnchanged(fd, photo);
  return verdict;
}

export function completenessOf(photo: Photo, { mayBeGrowing = false } = {}): Completeness {
  const fd = openPhoto(photo);
  try {
    return checkComplete(fd, photo, mayBeGrowing);
  } catch (error) {
    throw explain(error);
  } finally {
    closeSync(fd);
  }
}

/** Opens the file and reads its start and end. Gives the reason if that fails. */
export function reasonUnreadable(photo: Photo): string | undefined {
  try {
    completenessOf(photo);
    return undefined;
  } catch (error) {
    return error instanceof Unreadable ? error.message : undefined;
  }
}

async function* streamed(photo: Photo, from: number): AsyncGenerator<Buffer> {
  const buffer = takeBuffer();
  const fd = openPhoto(photo);
  try {
    for (let at = from; at < photo.size; ) {
      const { bytesRead } = await readAt(fd, buffer, 0, Math.min(BUFFER_BYTES, photo.size - at), at);
      // Before each chunk, so that a store never receives the whole of a file that changed.
      checkUnchanged(fd, photo);
      if (bytesRead === 0) throw new FileChanged();
      at += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
    bufferPool.push(buffer);
  } catch (error) {
    throw explain(error);
  } finally {
    closeSync(fd);
  }
}

/** A photo that has been read and hashed. Call `recycle` once nothing can still be using its chunks. */
class PhotoContent {
  readonly size: number;
  readonly mtimeMs: number;
  /** Unset for a file that is too large to keep. */
  readonly inMemory: Buffer[] | undefined;
  isDamaged = false;
  sha256 = "";
  private readonly buffers: Buffer[] = [];

  constructor(
    private readonly photo: Photo,
    isKept: boolean,
  ) {
    this.size = photo.size;
    this.mtimeMs = photo.mtimeMs;
    this.inMemory = isKept ? [] : undefined;
    for (let rest = photo.size; this.inMemory && rest > 0; rest -= BUFFER_BYTES) {
      const buffer = takeBuffer();
      this.buffers.push(buffer);
      this.inMemory.push(buffer.subarray(0, rest));
    }
  }

  /** The content, from the byte at `from` on. */
  async *chunks(from = 0): AsyncGenerator<Buffer> {
    if (!this.inMemory) return yield* streamed(this.photo, from);
    for (const [index, buffer] of this.inMemory.entries()) {
      const rest = buffer.subarray(Math.max(0, from - index * BUFFER_BYTES));
      if (rest.length > 0) yield rest;
    }
  }

  async digest(algorithm: string, onChunk?: () => void): Promise<Buffer> {
    const running = createHash(algorithm);
    for await (const chunk of this.chunks()) {
      running.update(chunk);
      onChunk?.();
    }
    return running.digest();
  }

  recycle(): void {
    bufferPool.push(...this.buffers.splice(0));
  }
}

/** Reads on another thread, so that a slow card holds up neither hashing nor heartbeats. */
export async function readPhoto(photo: Photo, onHashed?: () => void): Promise<PhotoContent> {
  const content = new PhotoContent(photo, photo.size <= KEPT_BYTES);
  const { inMemory: kept = [], size } = content;
  const [head] = kept;
  const fd = openPhoto(photo);
  try {
    if (head && (await readInto(fd, kept, 0)).bytesRead !== size) throw new FileChanged();
    content.isDamaged = checkComplete(fd, photo, false, head) === "short";
  } catch (error) {
    throw explain(error);
  } finally {
    closeSync(fd);
  }
  content.sha256 =
    head?.length === size ? hash("sha256", head) : (await content.digest("sha256", onHashed)).toString("hex");
  return content;
}

/** Holds one buffer, whatever the photo's size. */
export async function hashPhoto(photo: Photo): Promise<string> {
  if (photo.size > BUFFER_BYTES)
    return (await new PhotoContent(photo, false).digest("sha256")).toString("hex");
  const content = await readPhoto(photo);
  content.recycle();
  return content.sha256;
}
