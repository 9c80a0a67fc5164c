// Turns Redis's records into the manifest's, and back.
import type { Camera } from "../local/camera.ts";
import { findImages, type StoredObject } from "../queue/catalog.ts";
import type { Queue } from "../queue/script.ts";
import { type StoredPhoto, scannedId } from "../queue/stored-photos.ts";
import type { ManifestRecord } from "./piece.ts";

/** Objects from early releases lack an image's details, which the index then supplies. */
export async function toRecords(
  queue: Queue,
  camera: Camera,
  objects: (StoredObject & { current?: boolean })[],
  sequence: number,
): Promise<ManifestRecord[]> {
  const idOf = ({ id, sha256, image_id }: StoredObject) => image_id ?? scannedId({ camera }, id, sha256);
  const images = await findImages(queue, objects.filter(({ current }) => current === undefined).map(idOf));
  return objects.map((object) => {
    const { id: key, sha256, size, stored_at, forgotten, replaced } = object;
    const found = images.get(idOf(object));
    const image = found?.sha256 === sha256 ? found : undefined;
    return {
      key,
      sha256,
      size,
      taken_at: object.taken_at ?? image?.taken_at,
      stored_at,
      image_id: idOf(object),
      version: object.version ?? image?.version,
      current: (object.current ?? image !== undefined) || undefined,
      damaged: object.damaged ?? image?.damaged,
      forgotten,
      replaced,
      sequence,
    };
  });
}

export const toObject = ({ key, current, sequence, ...rest }: ManifestRecord) =>
  ({ ...rest, id: key }) as StoredObject;

export const toPhoto = ({ image_id, current = false, sequence, replaced, ...rest }: ManifestRecord) =>
  ({ ...rest, id: image_id, current }) as StoredPhoto;

/** The path below the photo folder that a stored photo came from. */
export function pathOf({ key, sha256 }: { key: string; sha256: string }): string {
  const id = scannedId({}, key, sha256);
  return id.slice(id.indexOf("/") + 1);
}

/** A name can be given to other content once its photo has been deleted from the store, so the key is not enough. */
export const identityOf = ({ key, sha256 }: { key: string; sha256: string }) => sha256 + key;
