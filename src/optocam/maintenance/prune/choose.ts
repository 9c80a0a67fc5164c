import { freeBytes } from "../../local/state.ts";
import { isSidecarName } from "../../photos/file-types.ts";
import { inPages, type Photo } from "../../photos/scan.ts";
import { findObjects, keysOfFiles } from "../../queue/catalog.ts";
import type { Queue } from "../../queue/script.ts";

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
