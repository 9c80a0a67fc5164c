import { Failure } from "../../core/failure.ts";
import type { CameraQueue } from "../queue/fleet.ts";
import { forgetPhoto, type StoredPhoto, storedPhotos } from "../queue/stored-photos.ts";
import { pickPhoto } from "./find-image.ts";

/** A reused name does not say which of its photos was deleted, and a wrong guess would hide a good one. */
async function checkUnambiguous(queue: CameraQueue, meant: Map<string, StoredPhoto>): Promise<void> {
  for await (const page of storedPhotos(queue)) {
    for (const other of page) {
      const photo = meant.get(other.id);
      if (!photo?.current || photo.sha256 === other.sha256) continue;
      throw new Failure("invalid", `More than one stored photo is called ${photo.id}.`, {
        hint: `Name one by its key, such as ${other.key} or ${photo.key}. Nothing was forgotten.`,
      });
    }
  }
}

/** Stops expecting the photos that `texts` name in the store. Gives each once. */
export async function forgetPhotos(cameras: CameraQueue[], texts: string[]) {
  // Every name is checked before anything is changed.
  const picked = [];
  for (const text of texts) picked.push(await pickPhoto(cameras, text));
  for (const queue of cameras) {
    const byName = picked.filter((pick) => pick.queue === queue && !pick.byKey);
    if (byName.length > 0)
      await checkUnambiguous(queue, new Map(byName.map(({ photo }) => [photo.id, photo])));
  }
  for (const { queue, photo } of picked.flatMap(({ owners }) => owners)) {
    await forgetPhoto(queue, photo);
  }
  return [...new Map(picked.map(({ photo: { id, key } }) => [id + key, { image_id: id, key }])).values()];
}
