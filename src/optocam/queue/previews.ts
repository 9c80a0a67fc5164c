// Small pictures in the cache, which get there before their photos are stored.
import type { CacheItem } from "./cache.ts";
import type { StreamEntry } from "./entries.ts";
import findPreviewLua from "./lua/find-preview.lua";
import listUnpreviewedLua from "./lua/list-unpreviewed.lua";
import publishPreviewLua from "./lua/publish-preview.lua";
import { type Queue, script } from "./script.ts";

export interface Preview {
  /** Its key in Redis. */
  key: string;
  imageId: string;
  version: number;
  /** The photo's path below the folder. */
  name: string;
  takenAt: number;
}

export const listUnpreviewed = script<{ entryIds: string[]; count: number }, StreamEntry[]>(
  listUnpreviewedLua,
);

export const publishPreview = script<
  Pick<Preview, "imageId" | "version" | "name"> & { item: CacheItem },
  "published" | "outdated" | "no-room"
>(publishPreviewLua);

export const findPreview = script<{ imageId?: string }, Preview | false>(findPreviewLua);

/** Undefined if it has expired or been replaced since it was found. */
export async function readPreview({ redis }: Queue, { key, version }: Preview): Promise<Buffer | undefined> {
  const [present, jpeg] = await redis.callBuffer<(Buffer | null)[]>("HMGET", key, "version", "jpeg");
  return (String(present) === String(version) && jpeg) || undefined;
}
