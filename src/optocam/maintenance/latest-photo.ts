import { type ListedPhoto, PhotoList } from "./list-photos.ts";
import type { PhotoSources } from "./photo-sources.ts";

export const dateOf = (photo: ListedPhoto) => photo.taken_at ?? photo.stored_at;

/** The stored photo that was taken last. The manifests are read only if Redis has none. */
export async function latestStored(sources: PhotoSources): Promise<ListedPhoto | undefined> {
  const inRedis = sources.cameras.length > 0 ? await latestIn({ ...sources, to: undefined }) : undefined;
  return inRedis ?? (sources.to ? latestIn(sources) : undefined);
}

async function latestIn(sources: PhotoSources): Promise<ListedPhoto | undefined> {
  let latest: ListedPhoto | undefined;
  for await (const page of new PhotoList(sources, () => true).pages())
    for (const photo of page) if (!latest || dateOf(photo) > dateOf(latest)) latest = photo;
  return latest;
}
