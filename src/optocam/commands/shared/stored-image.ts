// How a person names a stored photo: by its key in the store, or by its image's ID or path.
import { resolve } from "node:path";
import type { Output } from "../../../cli/output.ts";
import { Failure } from "../../../core/failure.ts";
import { findImages, workerDefaults } from "../../queue/catalog.ts";
import type { CameraQueue } from "../../queue/fleet.ts";
import { findByKey, type StoredPhoto } from "../../queue/stored-photos.ts";
import { type FleetOptions, forEachCamera, openFleet, pickImage } from "./cameras.ts";

/** `byKey`: the text named one file in the store, and not whatever is current under a name. */
export async function pickPhoto(cameras: CameraQueue[], text: string, to?: string) {
  const isWanted = (label: string) => to !== undefined && (label === to || label === resolve(to));
  const owners = (
    await forEachCamera(cameras, async (queue) => {
      const photo = await findByKey(queue, text, isWanted);
      return photo ? [{ queue, photo }] : [];
    })
  ).flat();
  const [first] = owners;
  // Cameras of one name can both have a record of one file.
  if (first && owners.every(({ photo }) => photo.sha256 === first.photo.sha256)) {
    return { ...first, owners, byKey: true };
  }
  async function find(queue: CameraQueue, imageId: string): Promise<StoredPhoto | undefined> {
    const image = (await findImages(queue, [imageId])).get(imageId);
    if (image) return { ...image, current: true };
    // The file's name in the store, without the camera's folder.
    return imageId === text ? undefined : findByKey(queue, imageId.replace(/-\w{6}\//, "/"), isWanted);
  }
  const { queue, found: photo } = await pickImage(cameras, text, find, {
    what: "stored photo",
    see: "optocam ls",
  });
  return { queue, photo, owners: [{ queue, photo }], byKey: false };
}

/** A stored photo, and how long to cache it: as asked, or else as its camera's worker does. */
export async function openImage(
  text: string,
  options: FleetOptions & { cacheTtl?: number; to?: string },
  io: Output,
) {
  const { cameras } = await openFleet(options, io);
  const { queue, photo: image } = await pickPhoto(cameras, text, options.to);
  if (image.forgotten) {
    throw new Failure("invalid", `${image.key} was forgotten.`, {
      hint: "If the camera still has it, run there: optocam enqueue --again FILE",
    });
  }
  const defaults = await workerDefaults(queue, {});
  return {
    queue,
    image,
    cacheMs: Math.round(options.cacheTtl ?? defaults.cacheMs),
    lastStore: defaults.store,
  };
}
