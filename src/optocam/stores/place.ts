import { posix } from "node:path";
import { type Content, PhotoRefused, type Store, type Transfer } from "./store.ts";

const LONGEST_NAME_BYTES = 255;

function withSuffix(key: string, suffix: string): string {
  const { dir, name, ext } = posix.parse(key);
  const stem = [...name];
  const named = () => `${stem.join("")}-${suffix}${ext}`;
  while (stem.length > 0 && Buffer.byteLength(named()) > LONGEST_NAME_BYTES) stem.pop();
  return `${dir}/${named()}`;
}

/** The keys under which a photo may be stored, in order. The longer suffixes are for when a copy under a shorter one is corrupt. */
export function* candidateKeys(key: string, sha256: string): Generator<string> {
  yield key;
  for (const length of [8, 16, 32, 64]) yield withSuffix(key, sha256.slice(0, length));
}

/** Stores content under its name, or beside whatever else has that name. Keys for which `isTaken` is true are skipped. */
export async function place(
  store: Store,
  wanted: string,
  content: Content,
  transfer: Transfer,
  isTaken?: (key: string) => boolean,
) {
  for (const key of candidateKeys(wanted, content.sha256)) {
    if (isTaken?.(key)) continue;
    const result = await store.put(key, content, transfer);
    if (result !== "different") return { key, written: result === "stored" };
  }
  throw new PhotoRefused("names-taken", `Every name for ${wanted} holds other content.`, {
    hint: "The store may be altering what it is given. Run 'optocam doctor'.",
  });
}
