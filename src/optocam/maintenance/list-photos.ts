// Every stored photo, from Redis and from the store's manifests.
import { Failure } from "../../core/failure.ts";
import { identityOf } from "../manifest/records.ts";
import type { CameraQueue } from "../queue/fleet.ts";
import { inOtherStores, type StoredPhoto, storedPhotos } from "../queue/stored-photos.ts";
import { labelOf } from "./cameras.ts";
import {
  cameraFolders,
  cameraOf,
  forgottenIn,
  isStoreUnusable,
  manifestOnlyPhotos,
  manifestsOf,
  type PhotoSources,
  recordsOfFolder,
  type UnreadRecords,
  unreadRecords,
  warnOfDamage,
} from "./photo-sources.ts";

export interface ListedPhoto extends StoredPhoto {
  camera: string;
  /** The name of the store that has it, if the camera's present one does not. */
  earlierStore?: string | undefined;
}

export const noManifest = (camera?: string) =>
  new Failure(
    "unreachable",
    `There is no Redis to ask, and the store has no manifest${camera ? ` of ${camera}` : ""}.`,
    {
      hint: "Check --to and --camera, name the Redis with --redis, or run 'optocam sync' on the camera first.",
    },
  );

export class PhotoList {
  /** The store's name, once a manifest has been read there. */
  store: string | undefined;
  /** Known once the pages have been gone through. */
  unread: UnreadRecords[] = [];

  constructor(
    private readonly sources: PhotoSources,
    private readonly isWanted: (photo: StoredPhoto) => boolean,
    /** With `needsStore`, a store that cannot be read is an error even if Redis has dropped nothing. */
    private readonly options: { needsStore?: boolean } = {},
  ) {}

  async *pages(): AsyncGenerator<ListedPhoto[]> {
    const { sources } = this;
    const unlisted = new Set(sources.cameras);
    let read: { id: string } | undefined;
    try {
      for await (const manifest of manifestsOf(sources, await cameraFolders(sources))) {
        const { camera, store } = manifest.folder;
        if (manifest.pieces.length === 0) continue;
        [read, this.store] = [store, store.label];
        warnOfDamage(sources, manifest);
        const queues = await recordsOfFolder(sources.cameras, camera);
        const forgotten = await forgottenIn(manifest, queues);
        for (const queue of unlisted) {
          if (queue.camera?.name === camera && unlisted.delete(queue)) yield* this.inRedis(queue, forgotten);
        }
        for await (const page of manifestOnlyPhotos(sources, manifest, queues))
          yield page.filter(this.isWanted).map((photo) => ({ ...photo, camera: cameraOf(photo) }));
      }
    } catch (error) {
      // Redis is enough if it has dropped nothing.
      const isEnough =
        sources.cameras.some(({ camera }) => camera) && (await unreadRecords([...unlisted])).length === 0;
      if (!isStoreUnusable(error) || !isEnough || this.options.needsStore) throw error;
      sources.onWarning(`The manifest was not read, so this lists only what Redis has. ${error.message}`);
    }
    if (sources.cameras.length === 0 && !read) throw noManifest(sources.camera);
    for (const queue of unlisted) yield* this.inRedis(queue, new Set());
    this.unread = await unreadRecords(sources.cameras, read);
  }

  private async *inRedis(queue: CameraQueue, forgotten: Set<string>): AsyncGenerator<ListedPhoto[]> {
    const camera = labelOf(queue);
    for await (const page of storedPhotos(queue)) {
      const wanted = page.filter((photo) => this.isWanted(photo) && !forgotten.has(identityOf(photo)));
      const earlierStores = await inOtherStores(queue, wanted);
      yield wanted.map((photo) => Object.assign(photo, { camera, earlierStore: earlierStores.get(photo) }));
    }
  }
}
