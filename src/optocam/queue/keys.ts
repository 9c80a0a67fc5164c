/** One camera's stream and its consumer group. */
export interface StreamAddress {
  stream: string;
  group: string;
  /** The store whose records the `files` and `objects` keys hold. */
  storeId?: string | undefined;
}

/** Everything about a stream shares its hash tag, so that one script may use it all on Redis Cluster. */
const tagged = (stream: string) => (/\{[^}]+\}/.test(stream) ? stream : `{${stream}}`);

export const PER_STORE = ["files", "objects", "pages", "pause"];

/** docs/optocam-internals.md says what each key holds. */
export function keyOf({ stream, storeId }: StreamAddress, name: string): string {
  if (name === "stream") return stream;
  // Format 1 stores this key under another name.
  if (name === "excluded") return `${tagged(stream)}:shunned`;
  const isPerStore = PER_STORE.includes(name);
  return `${tagged(stream)}:${name}${isPerStore ? `:${storeId ?? "none"}` : ""}`;
}

export const lockKey = (imageId: string) => `lock:${imageId}`;

export const cacheKey = (line: StreamAddress, imageId: string) => `${keyOf(line, "cache")}:${imageId}`;
