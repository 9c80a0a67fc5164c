// Which photos `prune` may delete from the folder.
import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import pMap from "p-map";
import { unless } from "../../../core/errno.ts";
import { Failure, messageOf } from "../../../core/failure.ts";
import { freeBytes } from "../../local/state.ts";
import { isSidecarName } from "../../photos/file-types.ts";
import { FileChanged, hashPhoto } from "../../photos/reading.ts";
import { inPages, isWithin, type Photo, photoAt } from "../../photos/scan.ts";
import { findObjects, forgetFiles, keysOfFiles } from "../../queue/catalog.ts";
import type { Queue } from "../../queue/script.ts";
import { Stalled, StallGuard } from "../../stores/stall.ts";
import { hashStored, PhotoRefused, type Store, StoreFault, type Transfer } from "../../stores/store.ts";
import { asideName, deleteIf } from "./set-aside.ts";

export interface PrunePolicy {
  keep: number;
  olderThanMs: number | undefined;
  minFreeBytes: number | undefined;
}

export interface Candidate {
  photo: Photo;
  key: string;
  /** For a sidecar: the photos that it describes. It stays for as long as one of them does. */
  describes?: Photo[] | undefined;
}

/** Partitions of one card count as one disk. */
function diskOf(path: string): string {
  const { dev } = statSync(path, { bigint: true });
  const numbers = `${(dev >> 8n) & 0xfffn}:${(dev & 0xffn) | ((dev >> 12n) & 0xfff00n)}`;
  const device = unless(["ENOENT"], () => realpathSync(`/sys/dev/block/${numbers}`));
  if (!device) return String(dev);
  return existsSync(join(device, "partition")) ? dirname(device) : device;
}

export const isOnSameDisk = (folder: string, { directory }: Store) =>
  directory !== undefined && diskOf(directory) === diskOf(folder);

export function checkStoreIsElsewhere(folder: string, store: Store, allowSameDisk: boolean): void {
  if (store.directory && isWithin(folder, store.directory)) {
    throw new Failure("invalid", `The store ${store.label} is inside the photo folder.`, {
      hint: "Sync to a store elsewhere before pruning.",
    });
  }
  if (allowSameDisk || !isOnSameDisk(folder, store)) return;
  throw new Failure(
    "invalid",
    `The store ${store.label} is on the same disk as the photos, so it is no second copy.`,
    {
      hint: "Add --same-disk if that is what you want.",
    },
  );
}

const numberOf = ({ relative }: Photo) =>
  Number(/^Optocamzero_(\d+)\.jpg$/i.exec(relative)?.[1] ?? Number.NaN);

/** All but the newest `keep`, oldest first. The camera has no clock, so its own numbers outrank dates. */
export function beyondNewest(photos: Photo[], keep: number): Photo[] {
  const numbered = photos
    .map((photo) => ({ photo, number: numberOf(photo) }))
    .filter(({ number }) => !Number.isNaN(number))
    .sort((a, b) => a.number - b.number)
    .map(({ photo }) => photo);
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  let next = 0;
  const oldestFirst = photos
    .toSorted((a, b) => a.mtimeMs - b.mtimeMs || byName(a.relative, b.relative))
    .map((photo) => (Number.isNaN(numberOf(photo)) ? photo : (numbered[next++] ?? photo)));
  // The camera goes on from the highest number on its card.
  const highest = keep > 0 ? numbered.at(-1) : undefined;
  return oldestFirst.slice(0, Math.max(0, photos.length - keep)).filter((photo) => photo !== highest);
}

/** `a.xmp` and `A.cr2.xmp` both belong to `a.cr2`. */
const stemOf = ({ relative }: Photo) => relative.replace(/\.[^/]*$/, "").toLowerCase();

const isSidecar = ({ relative }: Photo) => isSidecarName(relative);

/** The photos that the policy lets go and that the index says are stored, oldest first. */
export async function choosePhotos(
  queue: Queue,
  folder: string,
  photos: Photo[],
  policy: PrunePolicy,
  redisNow: number,
) {
  let wantedBytes =
    policy.minFreeBytes === undefined ? Number.POSITIVE_INFINITY : policy.minFreeBytes - freeBytes(folder);
  const chosen: Candidate[] = [];
  let unstored = 0;
  const pictures = photos.filter((photo) => !isSidecar(photo));
  for (const page of inPages(beyondNewest(pictures, policy.keep), 500)) await consider(page);

  const sidecars = photos.filter(isSidecar);
  const described = new Map(sidecars.map((sidecar): [string, Photo[]] => [stemOf(sidecar), []]));
  if (sidecars.length > 0) for (const picture of pictures) described.get(stemOf(picture))?.push(picture);
  const going = new Set(chosen.map(({ photo }) => photo));
  const freed = sidecars.filter((sidecar) =>
    described.get(stemOf(sidecar))?.every((photo) => going.has(photo)),
  );
  for (const page of inPages(freed, 500)) await consider(page, (sidecar) => described.get(stemOf(sidecar)));
  return { chosen, unstored };

  async function consider(page: Photo[], describedBy?: (sidecar: Photo) => Photo[] | undefined) {
    const keys = await keysOfFiles(queue, page);
    const stored = await findObjects(
      queue,
      keys.filter((key) => key !== undefined),
    );
    for (const [at, photo] of page.entries()) {
      const object = stored.get(keys[at] ?? "");
      // The card has the only copy of a forgotten photo.
      if (object?.forgotten) continue;
      if (!object) unstored++;
      else if (
        (wantedBytes > 0 || describedBy?.(photo)?.length) &&
        (!policy.olderThanMs || redisNow - object.stored_at >= policy.olderThanMs)
      ) {
        chosen.push({ photo, key: object.id, describes: describedBy?.(photo) });
        wantedBytes -= photo.size;
      }
    }
  }
}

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
    if (error instanceof Stalled || !(error instanceof StoreFault || error instanceof PhotoRefused))
      throw error;
    return false;
  }
}

/** Called while the photo is renamed. If the stored copy is the same file, it has vanished or been renamed too. */
async function isSeparateCopy(store: Store, { photo, key }: Candidate, transfer: Transfer): Promise<boolean> {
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
  candidates: Candidate[],
  report: (photo: Photo, refusal?: string) => void,
  stop: AbortSignal,
) {
  const guard = new StallGuard(store.label);
  const isSeparate = candidates.length > 0 && (await probeIsSeparate(store, guard));
  async function attempt({ photo, key, describes }: Candidate): Promise<string | undefined> {
    if (describes?.some(({ path }) => existsSync(path))) return "the photo that it describes is still here";
    const stored = await guard.run((transfer) => hashStored(store, key, transfer));
    if (!stored) return `${key} is not in the store`;
    if (stored.sha256 !== (await hashPhoto(photo))) return `it differs from ${key} in the store`;
    if (store.directory && isSameFile(photo.path, join(store.directory, key))) return SAME_FILE;
    if (photoAt(photo.path)?.fingerprint !== photo.fingerprint) throw new FileChanged();
    stop.throwIfAborted();
    const isDeleted = await deleteIf(photo, isSeparate, () =>
      guard.run((transfer) => isSeparateCopy(store, { photo, key }, transfer)),
    );
    return isDeleted ? undefined : SAME_FILE;
  }
  const pictures = candidates.filter(({ describes }) => !describes);
  const sidecars = candidates.filter(({ describes }) => describes);
  for (const page of [...inPages(pictures, 200), ...inPages(sidecars, 200)]) {
    const deleted: string[] = [];
    await pMap(
      page,
      async (candidate) => {
        const refusal = await attempt(candidate).catch((error) =>
          error instanceof StoreFault ? Promise.reject(error) : messageOf(error),
        );
        if (refusal === undefined) deleted.push(candidate.photo.path);
        report(candidate.photo, refusal);
      },
      { concurrency: 4, signal: stop },
    );
    await forgetFiles(queue, deleted);
  }
}
