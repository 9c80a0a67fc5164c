// Reading only the start of something, so that a huge or endless input costs no more than a large one.
import { closeSync, openSync, readSync } from "node:fs";

/** The first `size` bytes of a file, or all of a shorter one. */
export function readStart(path: string, size: number): Buffer {
  const bytes = Buffer.allocUnsafeSlow(size);
  const fd = openSync(path, "r");
  try {
    let length = 0;
    for (let count = 1; count > 0 && length < size; length += count)
      count = readSync(fd, bytes, length, size - length, null);
    return bytes.subarray(0, length);
  } finally {
    closeSync(fd);
  }
}

/** All of a stream, or as far as the chunk that passes `limit`. A result longer than `limit` may not be whole. */
export async function readUpTo(stream: AsyncIterable<Uint8Array>, limit: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    length += chunk.length;
    if (length > limit) break;
  }
  return Buffer.concat(chunks);
}
