import type { Failure } from "../../core/failure.ts";
import { type ListedPhoto, PhotoList } from "./list-photos.ts";
import { isStoreUnusable, type PhotoSources } from "./photo-sources.ts";

export const dateOf = (photo: ListedPhoto) => photo.taken_at ?? photo.stored_at;

/**
 * The stored photo that was taken last. After Redis has lost its data, only a manifest may know of it.
 * With `storeFault`, the answer is that of Redis alone.
 */
export async function latestStored(
  sources: PhotoSources,
): Promise<{ stored: ListedPhoto | undefined; storeFault?: Failure }> {
  try {
    return { stored: await latestIn(new PhotoList(sources, () => true, { needsStore: true })) };
  } catch (error) {
    if (!isStoreUnusable(error) || sources.cameras.length === 0) throw error;
    return {
      stored: await latestIn(new PhotoList({ ...sources, to: undefined }, () => true)),
      storeFault: error,
    };
  }
}

async function latestIn(list: PhotoList): Promise<ListedPhoto | undefined> {
  let latest: ListedPhoto | undefined;
  for await (const page of list.pages())
    for (const photo of page) if (!latest || dateOf(photo) > dateOf(latest)) latest = photo;
  return latest;
}
