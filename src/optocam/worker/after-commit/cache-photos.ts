import { FileChanged, readPhoto, Unreadable } from "../../photos/reading.ts";
import { type CacheSettings, cachePhoto } from "../../queue/cache.ts";
import { RedisFault } from "../../queue/redis/connection.ts";
import type { Queue } from "../../queue/script.ts";
import type { ValidEntry } from "../jobs/job.ts";
import type { Log } from "../settings.ts";

/** Caches photos that are already stored, so a failure here costs only the copy. */
export async function cachePhotos(
  queue: Queue,
  entries: ValidEntry[],
  cache: CacheSettings,
  log: Log,
): Promise<void> {
  // Send only the newest that fit the budget together: older ones would be evicted again at once.
  let budget = cache.budgetBytes;
  const newestFirst = entries.toSorted((a, b) => b.takenAt - a.takenAt);
  const fitting = newestFirst.filter(({ photo }) => {
    if (photo.size > budget) return false;
    budget -= photo.size;
    return true;
  });
  for (const { imageId, photo, fields, takenAt } of fitting.reverse()) {
    const ttlMs = Number(/^\d{1,12}$/.exec(fields.cache_ms ?? "")?.[0] ?? 0) || cache.ttlMs;
    if (!ttlMs) continue;
    try {
      const content = await readPhoto(photo);
      const item = { ...cache, ttlMs, size: content.size, takenAt: fields.cache_ms ? undefined : takenAt };
      const copy = { imageId, sha256: content.sha256, item };
      log("step", (await cachePhoto(queue, copy, content.chunks())) ? "cached" : "not_cached", {
        image_id: imageId,
      });
      content.recycle();
    } catch (error) {
      if (!(RedisFault.isRefusal(error) || error instanceof FileChanged || error instanceof Unreadable))
        throw error;
      log("info", "not_cached", { image_id: imageId, reason: error.message });
    }
  }
}
