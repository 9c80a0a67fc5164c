// Every stored photo of a camera. The index has each image's current version; the earlier photos of a reused
// name are only among each store's objects.
import { cameraLabel } from "../local/camera.ts";
import { candidateKeys } from "../stores/place.ts";
import { findImages, findObjects, type Image, images, objects, type StoredObject } from "./catalog.ts";
import type { CameraQueue } from "./fleet.ts";
import { keyOf } from "./keys.ts";
import forgetPhotoLua from "./lua/forget-photo.lua";
import listStoresLua from "./lua/list-stores.lua";
import { list, script } from "./script.ts";

export interface StoredPhoto extends Omit<Image, "version"> {
  /** Unset for an earlier photo whose record does not say. */
  version?: number | undefined;
  /** False if a later photo has taken its image ID. */
  current: boolean;
  cached?: boolean;
}

const storeList = script<object, { id: string; label: string }[]>(listStoresLua);

const objectCount = (queue: CameraQueue) => queue.redis.call<number>("HLEN", keyOf(queue, "objects"));

/** The camera's records at each store that it has used, the latest first. */
export const atEachStore = async (queue: CameraQueue) =>
  list(await storeList(queue, {})).map(({ id, label }) => ({ ...queue, storeId: id, label }));

/** The ID that a scan gives the photo under `key`, which may end in digits of its hash. */
export function scannedId({ camera }: Pick<CameraQueue, "camera">, key: string, sha256: string): string {
  const slash = key.indexOf("/");
  const path = key
    .slice(slash)
    .replace(/-([0-9a-f]{8,64})(?=(\.[^./]*)?$)/, (suffix, digits) =>
      sha256.startsWith(digits) ? "" : suffix,
    );
  return cameraLabel({ name: key.slice(0, slash), id: camera?.id ?? "" }) + path;
}

/** Each store may have given the photo another of its names. */
function possibleKeys(queue: CameraQueue, { key, sha256 }: StoredPhoto): string[] {
  const plain = scannedId(queue, key, sha256).replace(/^[^/]*/, () => key.split("/")[0] ?? "");
  return [key, ...candidateKeys(plain, sha256)];
}

const earlierPhoto = (queue: CameraQueue, { id: key, image_id, ...object }: StoredObject): StoredPhoto => ({
  ...object,
  id: image_id ?? scannedId(queue, key, object.sha256),
  key,
  current: false,
});

/** Pages of the current versions and then of the earlier ones, without those that were forgotten. */
export async function* storedPhotos(queue: CameraQueue): AsyncGenerator<StoredPhoto[]> {
  // Most keys follow from their image's ID. Only the others are kept here, so memory stays flat.
  const listed = new Set<string>();
  let imageCount = 0;
  for await (const page of images(queue)) {
    imageCount += page.length;
    for (const { id, key, sha256 } of page)
      if (scannedId(queue, key, sha256) !== id) listed.add(key + sha256);
    yield page.filter(({ forgotten }) => !forgotten).map((image) => Object.assign(image, { current: true }));
  }
  const stores = await atEachStore(queue);
  for (const store of stores) {
    // Each image then has an object of its own here, so with no more objects than images none is earlier.
    if (stores.length === 1 && listed.size === 0 && (await objectCount(store)) === imageCount) return;
    for await (const page of objects(store)) {
      const idOf = ({ id, sha256 }: StoredObject) => scannedId(queue, id, sha256);
      const current = await findImages(queue, page.map(idOf));
      const earlier = page.filter((object) => {
        const { id: key, sha256, replaced, forgotten } = object;
        if (replaced || forgotten || current.get(idOf(object))?.sha256 === sha256) return false;
        return !listed.has(key + sha256) && listed.add(key + sha256);
      });
      yield earlier.map((object) => earlierPhoto(queue, object));
    }
  }
}

/** Those of the photos that are on record at one store. */
async function recordedAt(store: CameraQueue, photos: StoredPhoto[]): Promise<Set<StoredPhoto>> {
  const keys = photos.map((photo) => possibleKeys(store, photo));
  const found = await findObjects(store, [...new Set(keys.flat())]);
  return new Set(
    photos.filter(({ sha256 }, at) => keys[at]?.some((key) => found.get(key)?.sha256 === sha256)),
  );
}

/**
 * Finds the photos that never reached a store, as when they left the card before the camera changed to it, and
 * gives the name of the store that has each. Without `queue.storeId`, the store is the one that was used last.
 */
export async function inOtherStores(
  queue: CameraQueue,
  photos: StoredPhoto[],
): Promise<Map<StoredPhoto, string>> {
  const stores = await atEachStore(queue);
  const storeId = queue.storeId ?? stores[0]?.storeId;
  const others = stores.filter((store) => store.storeId !== storeId);
  const labels = new Map<StoredPhoto, string>();
  if (others.length === 0) return labels;
  const here = await recordedAt({ ...queue, storeId }, photos);
  for (const store of others) {
    const unplaced = photos.filter((photo) => !here.has(photo) && !labels.has(photo));
    for (const photo of await recordedAt(store, unplaced)) labels.set(photo, store.label);
  }
  return labels;
}

/** The photo under `key`: at the store that `isWanted` picks by its label, or else at the latest that has one. */
export async function findByKey(
  queue: CameraQueue,
  key: string,
  isWanted: (label: string) => boolean = () => false,
): Promise<StoredPhoto | undefined> {
  const stores = await atEachStore(queue);
  for (const store of [...stores.filter(({ label }) => isWanted(label)), ...stores]) {
    const object = (await findObjects(store, [key])).get(key);
    if (!object) continue;
    const photo = earlierPhoto(queue, object);
    const ids = [photo.id, scannedId(queue, key, object.sha256)];
    const image = [...(await findImages(queue, ids)).values()].find(({ sha256 }) => sha256 === object.sha256);
    // The image's own key may be that of another store.
    return image ? { ...image, key: object.replaced ? image.key : key, current: true } : photo;
  }
  return undefined;
}

const forgetAtStore = script<{ keys: string[]; imageIds: string[]; sha256: string }, false>(forgetPhotoLua);

/**
 * The records are marked and not deleted: they keep the photo from being sent again, and its name from being
 * given to another.
 */
export async function forgetPhoto(queue: CameraQueue, photo: StoredPhoto): Promise<void> {
  const { id, key, sha256 } = photo;
  const keys = possibleKeys(queue, photo);
  for (const store of await atEachStore(queue)) {
    await forgetAtStore(store, { keys, imageIds: [id, scannedId(queue, key, sha256)], sha256 });
  }
}

/** Whether the camera has used any store but that of `queue.storeId`. */
export const hasOtherStores = async (queue: CameraQueue) =>
  (await atEachStore(queue)).some(({ storeId }) => storeId !== queue.storeId);
