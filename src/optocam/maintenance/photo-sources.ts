// Where the records of stored photos are: the recent ones in Redis, and all of them in the store's manifests.

import { Failure } from "../../core/failure.ts";
import { plural } from "../../core/text.ts";
import { nameInLabel } from "../local/camera.ts";
import { ManifestFolder } from "../manifest/folder.ts";
import type { ManifestRecord } from "../manifest/piece.ts";
import { Manifest } from "../manifest/read.ts";
import { identityOf, toPhoto } from "../manifest/records.ts";
import { findImages, findObjects } from "../queue/catalog.ts";
import type { CameraQueue } from "../queue/fleet.ts";
import { areUnwritten, manifestState } from "../queue/manifest-state.ts";
import { RedisFault } from "../queue/redis/connection.ts";
import { atEachStore, type StoredPhoto } from "../queue/stored-photos.ts";
import { openStore } from "../stores/open.ts";
import { StallGuard } from "../stores/stall.ts";
import { type Store, StoreFault } from "../stores/store.ts";
import { forEachCamera, labelOf } from "./cameras.ts";

export interface PhotoSources {
  /** The cameras that were asked for. Empty without Redis. */
  cameras: CameraQueue[];
  to: string | undefined;
  /** A name, or a name with the start of an ID. Unset for every camera. */
  camera: string | undefined;
  onWarning(text: string): void;
}

export const openForReading = (to: string, camera: string) =>
  openStore(to, { camera, writer: `reader-${process.pid}`, access: "read" });

/** The store failed, or its settings are wrong. Redis may still be enough. */
export const isStoreUnusable = (error: unknown): error is Failure =>
  error instanceof Failure && !(error instanceof RedisFault);

/** The cameras' folders in the store, narrowed to the one that was asked for. */
export async function cameraFolders({ cameras, to, camera }: PhotoSources): Promise<string[]> {
  if (!to) return [];
  const inRedis = cameras.flatMap((queue) => queue.camera?.name ?? []);
  if (camera && inRedis.length > 0) return [...new Set(inRedis)];
  const store = await openForReading(to, camera ?? "optocam");
  const all = await new StallGuard(store.label)
    .run((transfer) => store.cameras(transfer))
    .catch((error) => {
      // A camera's own login may be refused the top of the store.
      if (inRedis.length > 0 && error instanceof StoreFault && error.status === 403)
        return [...new Set(inRedis)];
      throw error;
    })
    .finally(() => store.close());
  if (!camera) return all.sort();
  return all.includes(camera) ? [camera] : all.filter((name) => name === nameInLabel(camera));
}

/** Each camera folder's manifest in turn. Its store stays open until the next is asked for. */
export async function* manifestsOf({ to }: PhotoSources, names: string[]): AsyncGenerator<Manifest> {
  for (const name of to ? names : []) {
    const store = await openForReading(to ?? "", name);
    try {
      yield await Manifest.read(new ManifestFolder(store, name));
    } finally {
      store.close();
    }
  }
}

export function warnOfDamage({ onWarning }: PhotoSources, { damaged, folder }: Manifest): void {
  if (damaged.length === 0) return;
  onWarning(
    `${plural(damaged.length, "piece")} of the manifest of ${folder.camera} could not be read, so a photo may be left out. On the camera, run: optocam verify --repair`,
  );
}

/** The label in a scanned image's ID, such as `garden-3fa9c1`, or else the folder's name. */
export function cameraOf({ id, key }: Pick<StoredPhoto, "id" | "key">): string {
  const [name = ""] = key.split("/");
  const [label = ""] = id.split("/");
  return nameInLabel(label) === name ? label : name;
}

/** Cameras of one name share a manifest, so asking for one of them by its ID narrows that further. */
export function isWantedCamera({ camera, cameras }: PhotoSources, photo: StoredPhoto): boolean {
  const label = cameraOf(photo);
  if (!camera || [camera, label].includes(photo.key.split("/")[0] ?? "")) return true;
  return label === camera || cameras.some((queue) => labelOf(queue) === label);
}

/** The records at every store of the cameras that have this folder. */
export async function recordsOfFolder(cameras: CameraQueue[], name: string): Promise<CameraQueue[]> {
  const named = cameras.filter(({ camera }) => camera?.name === name);
  return (await Promise.all(named.map(atEachStore))).flat();
}

/** Those of the manifest's records that none of `queues` has. Redis says which version is current, where it knows. */
export async function notInRedis(
  queues: CameraQueue[],
  records: ManifestRecord[],
): Promise<ManifestRecord[]> {
  let left = records;
  for (const queue of queues) {
    const known = await findObjects(
      queue,
      left.map(({ key }) => key),
    );
    left = left.filter(({ key, sha256 }) => known.get(key)?.sha256 !== sha256);
    const images = await findImages(
      queue,
      left.map(({ image_id }) => image_id),
    );
    for (const record of left) {
      const image = images.get(record.image_id);
      if (image && image.version > 0) record.current = image.sha256 === record.sha256;
    }
  }
  return left;
}

/** What the manifest calls forgotten, unless Redis has changed its record since. */
export async function forgottenIn(manifest: Manifest, queues: CameraQueue[]): Promise<Set<string>> {
  let records = manifest.forgotten();
  for (const queue of queues) {
    const isNewer = await areUnwritten(
      queue,
      records.map(({ key }) => key),
    );
    records = records.filter((_, at) => !isNewer[at]);
  }
  return new Set(records.map(identityOf));
}

/** Pages of the photos that only the manifest has. */
export async function* manifestOnlyPhotos(sources: PhotoSources, manifest: Manifest, queues: CameraQueue[]) {
  for (const page of manifest.pages()) {
    const wanted = page.filter(({ forgotten, replaced }) => !forgotten && !replaced);
    const records = await notInRedis(queues, wanted);
    // The index lists a photo that the camera has since sent to another store under another key.
    const indexed = await Promise.all(
      queues.map((queue) =>
        findImages(
          queue,
          records.map(({ image_id }) => image_id),
        ),
      ),
    );
    yield records
      .filter(({ image_id, sha256 }) => !indexed.some((images) => images.get(image_id)?.sha256 === sha256))
      .map(toPhoto)
      .filter((photo) => isWantedCamera(sources, photo));
  }
}

export interface UnreadRecords {
  count: number;
  store: string;
}

/**
 * The records that are only in manifests which were not read. A store may have another ID on this machine than
 * on the camera, so unless `isOnCamera`, a `read` store that matches none is taken for the camera's latest.
 */
export async function unreadRecords(
  cameras: CameraQueue[],
  read?: Pick<Store, "id">,
  isOnCamera = false,
): Promise<UnreadRecords[]> {
  const counts = new Map<string, number>();
  await forEachCamera(cameras, async (queue) => {
    const stores = await atEachStore(queue);
    const wasRead = read && (stores.find(({ storeId }) => storeId === read.id) ?? (isOnCamera || stores[0]));
    for (const store of stores.filter((store) => store !== wasRead)) {
      const count = Number((await manifestState(store)).fields.dropped ?? 0);
      if (count > 0) counts.set(store.label, (counts.get(store.label) ?? 0) + count);
    }
  });
  return [...counts].map(([store, count]) => ({ count, store }));
}

export const describeUnread = ({ count, store }: UnreadRecords) =>
  `${plural(count, "older photo is", "older photos are")} recorded only in the manifest at ${store}. Give --to that store.`;
