import { shortHash } from "../local/state.ts";

/** One camera's stream and its consumer group. */
export interface StreamAddress {
  stream: string;
  group: string;
  /** The store whose records the `files` and `objects` keys hold. */
  storeId?: string | undefined;
  /** The camera that the `assignedId` key is for. */
  cameraName?: string;
}

/** Everything about a stream shares its hash tag, so that one script may use it all on Redis Cluster. */
const tagged = (stream: string) => (/\{[^}]+\}/.test(stream) ? stream : `{${stream}}`);

/** docs/optocam-internals.md says what each key holds. .luacheckrc has the same list. */
export const KEY_NAMES = [
  "fleet",
  "cameras",
  "assignedId",
  "owner",
  "stream",
  "meta",
  "entries",
  "queued",
  "fresh",
  "versions",
  "index",
  "stores",
  "files",
  "objects",
  "pages",
  "pause",
  "manifest",
  "unwritten",
  "dead",
  "excluded",
  "unsent",
  "announcing",
  "history",
  "workers",
  "stats",
  "minutes",
  "cache",
  "staging",
  "cacheSizes",
  "cacheExpiry",
  "cacheOrder",
  "scratch",
] as const;
export type KeyName = (typeof KEY_NAMES)[number];

/** About the whole fleet. They lie beside the first camera's keys, but are not its own. */
export const SHARED_KEYS: KeyName[] = ["fleet", "cameras", "assignedId"];

export const PER_STORE: KeyName[] = ["files", "objects", "pages", "pause", "manifest", "unwritten"];

/** Keys that have another name in Redis than in the code. */
const STORED_NAMES: Partial<Record<KeyName, string>> = { excluded: "shunned", scratch: "trial" };

export const storedName = (name: KeyName) => STORED_NAMES[name] ?? name;

export const keyPrefix = (stream: string) => `${tagged(stream)}:`;

export const escapeGlob = (text: string) => text.replace(/[*?[\]\\]/g, "\\$&");

export function keyOf({ stream, storeId, cameraName = "" }: StreamAddress, name: KeyName): string {
  if (name === "stream") return stream;
  if (name === "assignedId") return `${keyPrefix(stream)}${storedName(name)}:${shortHash(cameraName)}`;
  const suffix = PER_STORE.includes(name) ? `:${storeId ?? "none"}` : "";
  return `${keyPrefix(stream)}${storedName(name)}${suffix}`;
}

export const lockKey = (imageId: string) => `lock:${imageId}`;

export const cacheKey = (address: StreamAddress, imageId: string) => `${keyOf(address, "cache")}:${imageId}`;
