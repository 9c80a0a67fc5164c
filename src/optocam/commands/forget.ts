import type { Define } from "../../cli/program.ts";
import { Failure } from "../../core/failure.ts";
import { plural, printable } from "../../core/text.ts";
import type { CameraQueue } from "../queue/fleet.ts";
import { forgetPhoto, type StoredPhoto, scannedId, storedPhotos } from "../queue/stored-photos.ts";
import { candidateKeys } from "../stores/place.ts";
import { type FleetOptions, openFleet, withFleet } from "./shared/cameras.ts";
import { pickPhoto } from "./shared/stored-image.ts";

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

/** Each store may have given the photo another of its names. */
function keysOf(queue: CameraQueue, { key, sha256 }: StoredPhoto): string[] {
  const plain = scannedId(queue, key, sha256).replace(/^[^/]*/, () => key.split("/")[0] ?? "");
  return [key, ...candidateKeys(plain, sha256)];
}

export const define: Define = (command, io) => {
  withFleet(command)
    .description(
      "Stop expecting photos in the store, after you have deleted them there. verify and prune pass over them, ls leaves them out, and no sync sends them again. No file is deleted, in the store or on the card. 'optocam enqueue --again' undoes this.",
    )
    .argument("<image...>", "keys as ls and verify print them, image IDs, or paths below the photo folder")
    .example("optocam forget Optocamzero_7.jpg", "After deleting a bad shot from the store")
    .example("optocam forget garden/Optocamzero_1-3fa9c1d2.jpg", "One of the photos of a reused name")
    .action(async (texts: string[], options: FleetOptions) => {
      const { cameras, redis } = await openFleet(options, io);
      // Every name is checked before anything is changed.
      const picked = [];
      for (const text of texts) picked.push(await pickPhoto(cameras, text));
      for (const queue of cameras) {
        const byName = picked.filter((pick) => pick.queue === queue && !pick.byKey);
        if (byName.length > 0)
          await checkUnambiguous(queue, new Map(byName.map(({ photo }) => [photo.id, photo])));
      }
      for (const { queue, photo } of picked.flatMap(({ owners }) => owners)) {
        await forgetPhoto(queue, photo, keysOf(queue, photo));
      }
      const images = [
        ...new Map(picked.map(({ photo: { id, key } }) => [id + key, { image_id: id, key }])).values(),
      ];
      await io.result({ forgotten: images.length, images, redis }, () =>
        [
          ...images.map(({ key }) => printable(key)),
          `Forgot ${plural(images.length, "photo")}. No file was deleted.`,
        ].join("\n"),
      );
    });
};
