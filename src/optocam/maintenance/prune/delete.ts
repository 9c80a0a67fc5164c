// Deletes photos from the folder, each only after proving that the store has a second copy.
import { statSync } from "node:fs";
import { join, posix } from "node:path";
import pMap from "p-map";
import { messageOf } from "../../../core/failure.ts";
import { isSidecarName } from "../../photos/file-types.ts";
import { FileChanged, hashPhoto } from "../../photos/reading.ts";
import { inPages, type Photo, photoAt } from "../../photos/scan.ts";
import { forgetFiles, keysOfFiles } from "../../queue/catalog.ts";
import type { Queue } from "../../queue/script.ts";
import { Stalled, StallGuard } from "../../stores/stall.ts";
import {
  hashStored,
  isStoreError,
  PhotoRefused,
  type Store,
  StoreFault,
  type Transfer,
} from "../../stores/store.ts";
import type { CardListing } from "./card.ts";
import { type Choice, stemOf } from "./choose.ts";
import { asideName, deleteIf } from "./set-aside.ts";

const SAME_FILE = "the store's file is this very file";

/** A link or a bind mount can make the store's file the very one in the folder. */
function isSameFile(path: string, stored: string): boolean {
  const [ours, theirs] = [statSync(path, { bigint: true }), statSync(stored, { bigint: true })];
  return ours.dev === theirs.dev && ours.ino === theirs.ino;
}

/** Throws if the store is the photo folder by another address. False if it takes no file just now, which proves nothing. */
async function probeIsSeparate(store: Store, guard: StallGuard): Promise<boolean> {
  try {
    await guard.run((transfer) => store.probe(transfer));
    // This removes the probe's empty folder.
    if (store.directory) await guard.run((transfer) => store.sweep(() => false, transfer));
    return true;
  } catch (error) {
    if (error instanceof Stalled || !isStoreError(error)) throw error;
    return false;
  }
}

/** Called while the photo is renamed. If the stored copy is the same file, it has vanished or been renamed too. */
async function isSeparateCopy(store: Store, photo: Photo, key: string, transfer: Transfer): Promise<boolean> {
  const renamed = posix.join(posix.dirname(key), asideName(photo.path));
  const [isThere, renamedToo] = await Promise.all([
    photo.size === 0 ? store.stat(key, transfer) : store.opens(key, transfer),
    // Some servers refuse every name that begins with a dot.
    store
      .stat(renamed, transfer)
      .catch((error) => (error instanceof PhotoRefused ? undefined : Promise.reject(error))),
  ]);
  return Boolean(isThere) && !renamedToo;
}

/** Deletes each photo whose stored copy hashes the same just now. `report` gets the reason for one that stays. */
export async function deleteStored(
  queue: Queue,
  store: Store,
  card: CardListing,
  { pictures, sidecars }: Choice,
  report: (at: number, photo: Photo, refusal?: string) => void,
  stop: AbortSignal,
) {
  const guard = new StallGuard(store.label);
  const isSeparate = pictures.length + sidecars.length > 0 && (await probeIsSeparate(store, guard));
  /** The stems of the chosen pictures that are still there. A sidecar stays for as long as its picture does. */
  const kept = new Set<number>();
  async function attempt(photo: Photo, key: string | undefined): Promise<string | undefined> {
    if (!key) throw new FileChanged();
    if (isSidecarName(photo.relative) && kept.has(stemOf(photo.relative)))
      return "the photo that it describes is still here";
    const stored = await guard.run((transfer) => hashStored(store, key, transfer));
    if (!stored) return `${key} is not in the store`;
    if (stored.sha256 !== (await hashPhoto(photo))) return `it differs from ${key} in the store`;
    if (store.directory && isSameFile(photo.path, join(store.directory, key))) return SAME_FILE;
    if (photoAt(photo.path)?.fingerprint !== photo.fingerprint) throw new FileChanged();
    stop.throwIfAborted();
    const isDeleted = await deleteIf(photo, isSeparate, () =>
      guard.run((transfer) => isSeparateCopy(store, photo, key, transfer)),
    );
    return isDeleted ? undefined : SAME_FILE;
  }
  async function deletePage(page: number[]): Promise<void> {
    const found = card.photos(page);
    const keys = await keysOfFiles(
      queue,
      found.map(({ photo }) => photo),
    );
    const deleted = new Set<number>();
    await pMap(
      found,
      async ({ at, photo }, index) => {
        const refusal = await attempt(photo, keys[index]).catch((error) =>
          error instanceof StoreFault ? Promise.reject(error) : messageOf(error),
        );
        if (refusal === undefined) deleted.add(at);
        report(at, photo, refusal);
      },
      { concurrency: 4, signal: stop },
    );
    for (const at of page) {
      if (!deleted.has(at) && !isSidecarName(card.relative(at))) kept.add(stemOf(card.relative(at)));
    }
    await forgetFiles(
      queue,
      [...deleted].map((at) => card.path(at)),
    );
  }
  for (const chosen of [pictures, sidecars]) for (const page of inPages(chosen, 200)) await deletePage(page);
}
