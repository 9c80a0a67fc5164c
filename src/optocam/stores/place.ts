import { posix } from "node:path";
import { unlessNameRefused } from "./remote/faults.ts";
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

/**
 * On a server, a photo goes beside its name while another writer is about to take that. If neither got to its end,
 * the name is free at the next attempt, which would make a second copy. This finds the first one.
 */
export async function placeAgain(store: Store, wanted: string, content: Content, transfer: Transfer) {
  const [, key = wanted] = candidateKeys(wanted, content.sha256);
  const found = await unlessNameRefused(store.stat(key, transfer));
  if (found?.size !== content.size) return undefined;
  const result = await store.put(key, content, transfer);
  return result === "different" ? undefined : { key, written: result === "stored" };
}
