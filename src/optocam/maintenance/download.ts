// Getting a photo back, from the cache or the store.
import { createHash } from "node:crypto";
import { closeSync, createReadStream, openSync, writeFileSync } from "node:fs";
import { Failure, messageOf } from "../../core/failure.ts";
import { type CacheSettings, cachePhoto, readCached } from "../queue/cache.ts";
import { RedisFault } from "../queue/redis/connection.ts";
import type { Queue } from "../queue/script.ts";
import { inOtherStores, type StoredPhoto } from "../queue/stored-photos.ts";
import { candidateKeys } from "../stores/place.ts";
import { StallGuard } from "../stores/stall.ts";
import type { Store } from "../stores/store.ts";
import { openForReading } from "./photo-sources.ts";

export function explainSaveError<T>(step: () => T): T {
  try {
    return step();
  } catch (error) {
    throw new Failure("invalid", `Cannot save the photo: ${messageOf(error)}`, {
      hint: "Give --output another path.",
    });
  }
}

/** Writes the image to `path` if the cache holds it intact. */
async function fromCache(queue: Queue, image: StoredPhoto, path: string): Promise<boolean> {
  const bytes = image.current && (await readCached(queue, image.id, image.size));
  if (!bytes || createHash("sha256").update(bytes).digest("hex") !== image.sha256) return false;
  explainSaveError(() => writeFileSync(path, bytes));
  return true;
}

/** Writes the image to `path`, from its key or from a good copy that a repair put beside it. */
async function fromStore(
  queue: Queue | undefined,
  store: Store,
  image: StoredPhoto,
  path: string,
): Promise<void> {
  const guard = new StallGuard(store.label);
  let isCorrupt = false;
  for (const key of candidateKeys(image.key, image.sha256)) {
    const hash = createHash("sha256");
    const fd = explainSaveError(() => openSync(path, "w"));
    const take = (chunk: Buffer) => {
      explainSaveError(() => writeFileSync(fd, chunk));
      hash.update(chunk);
    };
    const isThere = await guard
      .run((transfer) => store.read(key, take, transfer))
      .finally(() => closeSync(fd));
    if (isThere && hash.digest("hex") === image.sha256) return;
    isCorrupt ||= isThere;
    if (!isThere && key !== image.key) break;
  }
  const earlierStore = !isCorrupt && queue && (await inOtherStores(queue, [image])).get(image);
  if (earlierStore) {
    const message = `${image.key} is not in ${store.label}. It was sent only to the camera's earlier store, which was at ${earlierStore}.`;
    throw new Failure("failed", message, {
      hint: "Give --to the place where that store is now. If the photo is still on the card, a sync sends it.",
    });
  }
  throw new Failure("failed", `${image.key} is ${isCorrupt ? "corrupt" : "missing"} in ${store.label}.`, {
    hint: "On the camera, run: optocam verify --repair",
  });
}

export interface DownloadOptions {
  /** The store to read if the cache lacks the photo. */
  to: string | undefined;
  /** The camera's own store, to suggest when `to` is unset. */
  lastStore: string | undefined;
  cache: CacheSettings;
  onNote(text: string): void;
}

/**
 * Writes the image to `path`, from the cache or else from the store, which refills the cache. Gives which.
 * `queue` is unset if only a manifest has the photo's record.
 */
export async function download(
  queue: Queue | undefined,
  image: StoredPhoto,
  path: string,
  options: DownloadOptions,
) {
  const { to, lastStore, cache } = options;
  if (queue && (await fromCache(queue, image, path))) return "cache";
  if (!to) {
    const hint = `Give --to the store${lastStore ? ` (the camera's is ${lastStore})` : ""}, or ask the camera with 'optocam refresh'.`;
    throw new Failure("invalid", `${image.id} is not in the cache, and no store was named.`, { hint });
  }
  const camera = image.key.split("/")[0] ?? "";
  await fromStore(queue, await openForReading(to, camera), image, path);
  if (queue && cache.ttlMs > 0) {
    const copy = { imageId: image.id, sha256: image.sha256, item: { ...cache, size: image.size } };
    await cachePhoto(queue, copy, createReadStream(path, { highWaterMark: 128 * 1024 })).catch((error) => {
      if (!(error instanceof RedisFault)) throw error;
      options.onNote(`The cache was not refilled. ${error.message}`);
    });
  }
  return "store";
}
