import type { Content } from "../../stores/store.ts";

/** Makes all the content that passes through share one `--bwlimit`. */
export async function throttle(bytesPerSecond: number): Promise<(content: Content) => Content> {
  const { TokenBucket } = await import("limiter");
  const piece = Math.ceil(Math.min(bytesPerSecond / 20, 256 * 1024));
  const bucket = new TokenBucket({
    bucketSize: piece * 2,
    tokensPerInterval: bytesPerSecond,
    interval: "second",
  });
  return (content) => ({
    size: content.size,
    sha256: content.sha256,
    mtimeMs: content.mtimeMs,
    digest: (algorithm, onChunk) => content.digest(algorithm, onChunk),
    unthrottled: content,
    async *chunks(from) {
      for await (const chunk of content.chunks(from)) {
        for (let at = 0; at < chunk.length; at += piece) {
          const part = chunk.subarray(at, at + piece);
          await bucket.removeTokens(part.length);
          yield part;
        }
      }
    },
  });
}
