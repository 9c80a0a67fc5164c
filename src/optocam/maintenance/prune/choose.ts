import { crc32 } from "node:zlib";
import { spaceOf } from "../../local/card.ts";
import { isSidecarName } from "../../photos/file-types.ts";
import { inPages } from "../../photos/scan.ts";
import { findObjects, keysOfFiles } from "../../queue/catalog.ts";
import type { Queue } from "../../queue/script.ts";
import type { CardListing } from "./card.ts";

export interface PrunePolicy {
  keep: number;
  olderThanMs: number | undefined;
  minFreeBytes: number | undefined;
}

/** Photos are numbers in a `CardListing`, the oldest first. */
export interface Choice {
  pictures: Uint32Array;
  sidecars: Uint32Array;
  bytes: number;
  /** How many the policy lets go that are not known to be stored. */
  unstored: number;
}

/** A typed array's own `filter` builds a list that takes five times the memory. */
function select(photos: Uint32Array, isWanted: (at: number) => boolean): Uint32Array {
  const selected = new Uint32Array(photos.length);
  let count = 0;
  for (const at of photos) if (isWanted(at)) selected[count++] = at;
  return selected.subarray(0, count);
}

/** All but the newest `keep`, oldest first. The camera has no clock, so its own numbers outrank dates. */
export function beyondNewest(card: CardListing, photos: Uint32Array, keep: number): Uint32Array {
  const numbers = new Float64Array(card.count);
  for (const at of photos)
    numbers[at] = Number(/^Optocamzero_(\d+)\.jpg$/i.exec(card.relative(at))?.[1] ?? -1);
  const numberOf = (at: number) => numbers[at] ?? -1;
  const numbered = select(photos, (at) => numberOf(at) >= 0).sort((a, b) => numberOf(a) - numberOf(b));
  let oldestFirst = numbered;
  if (numbered.length < photos.length) {
    const byName = new Intl.Collator("en", { numeric: true }).compare;
    let next = 0;
    oldestFirst = photos.toSorted(
      (a, b) => card.date(a) - card.date(b) || byName(card.relative(a), card.relative(b)),
    );
    for (const [place, at] of oldestFirst.entries())
      if (numberOf(at) >= 0) oldestFirst[place] = numbered[next++] ?? at;
  }
  // The camera goes on from the highest number on its card.
  const highest = keep > 0 ? numbered.at(-1) : undefined;
  return select(oldestFirst.subarray(0, Math.max(0, photos.length - keep)), (at) => at !== highest);
}

/**
 * `a.xmp` and `A.cr2.xmp` both belong to `a.cr2`. A checksum takes far less memory than the name, and at worst a
 * sidecar also waits for a photo that is not its own.
 */
export const stemOf = (relative: string) => crc32(relative.replace(/\.[^/]*$/, "").toLowerCase()) | 0;

/** The photos that the policy lets go and that the index says are stored. */
export async function choosePhotos(
  queue: Queue,
  card: CardListing,
  policy: PrunePolicy,
  redisNow: number,
): Promise<Choice> {
  const { keep, minFreeBytes, olderThanMs } = policy;
  const wantedBytes =
    minFreeBytes === undefined ? Number.POSITIVE_INFINITY : minFreeBytes - spaceOf(card.folder).free_bytes;
  const isChosen = new Uint8Array(card.count);
  let [bytes, unstored] = [0, 0];

  async function choose(candidates: Uint32Array, followsItsPhoto = (_at: number) => false) {
    for (const page of inPages(candidates, 200)) {
      const found = card.photos(page);
      const keys = await keysOfFiles(
        queue,
        found.map(({ photo }) => photo),
      );
      const stored = await findObjects(
        queue,
        keys.filter((key) => key !== undefined),
      );
      for (const [index, { at, photo }] of found.entries()) {
        const object = stored.get(keys[index] ?? "");
        // The card has the only copy of a forgotten photo.
        if (object?.forgotten) continue;
        if (!object) unstored++;
        else if (
          (bytes < wantedBytes || followsItsPhoto(at)) &&
          (!olderThanMs || redisNow - object.stored_at >= olderThanMs)
        ) {
          isChosen[at] = 1;
          bytes += photo.size;
        }
      }
    }
    return select(candidates, (at) => isChosen[at] === 1);
  }

  const all = card.all();
  const allSidecars = select(all, (at) => isSidecarName(card.relative(at)));
  const allPictures = select(all, (at) => !isSidecarName(card.relative(at)));
  const pictures = await choose(beyondNewest(card, allPictures, keep));

  // For each stem: whether every picture that has it is going.
  const isGoing = new Map<number, boolean>();
  const stemAt = (at: number) => stemOf(card.relative(at));
  for (const at of allSidecars.length > 0 ? allPictures : [])
    isGoing.set(stemAt(at), isChosen[at] === 1 && isGoing.get(stemAt(at)) !== false);
  const freed = select(allSidecars, (at) => isGoing.get(stemAt(at)) !== false);
  const sidecars = await choose(freed, (at) => isGoing.has(stemAt(at)));
  return { pictures, sidecars, bytes, unstored };
}
