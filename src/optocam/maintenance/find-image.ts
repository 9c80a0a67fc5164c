// How a person names a photo: by its key in the store, or by its image's ID or path.
import { relative, resolve } from "node:path";
import { Failure } from "../../core/failure.ts";
import { defaultFolder } from "../local/folders.ts";
import { findImages, workerDefaults } from "../queue/catalog.ts";
import type { CameraQueue } from "../queue/fleet.ts";
import { findByKey, type StoredPhoto } from "../queue/stored-photos.ts";
import { forEachCamera, labelOf } from "./cameras.ts";

export class NotFound extends Failure {}

/** The IDs that a person may mean: the ID itself, a path below the folder, a key in the store, or a file. */
export function possibleImageIds(queue: CameraQueue, text: string): string[] {
  if (!queue.camera) return [text];
  const label = labelOf(queue);
  const prefix = `${queue.camera.name}/`;
  const file = relative(defaultFolder(), text);
  return [
    text,
    `${label}/${text}`,
    ...(text.startsWith(prefix) ? [`${label}/${text.slice(prefix.length)}`] : []),
    ...(file.startsWith("../") ? [] : [`${label}/${file}`]),
  ];
}

/** The one image that `text` means. `find` gives what a camera knows under an ID, if anything. */
export async function pickImage<T>(
  cameras: CameraQueue[],
  text: string,
  find: (queue: CameraQueue, imageId: string) => Promise<T | undefined>,
  { what, see }: { what: string; see: string },
) {
  const matches = await forEachCamera(cameras, async (queue) => {
    for (const imageId of possibleImageIds(queue, text)) {
      const found = await find(queue, imageId);
      if (found !== undefined) return [{ queue, imageId, found }];
    }
    return [];
  });
  const [match, ...others] = matches.flat();
  if (!match) throw new NotFound("invalid", `No ${what} is called ${text}.`, { hint: `See: ${see}` });
  if (others.length === 0) return match;
  throw new Failure("invalid", `${others.length + 1} cameras have a ${what} called ${text}.`, {
    hint: `Add --camera with one of: ${[match, ...others]
      .slice(0, 20)
      .map(({ queue }) => labelOf(queue))
      .join(", ")}`,
  });
}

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

/** How long to cache a photo (as asked, or as its worker does), and its camera's store. Refuses a forgotten one. */
export async function downloadSettings(
  queue: CameraQueue | undefined,
  image: StoredPhoto,
  cacheTtl?: number,
) {
  if (image.forgotten) {
    throw new Failure("invalid", `${image.key} was forgotten.`, {
      hint: "If the camera still has it, run there: optocam enqueue --again FILE",
    });
  }
  const defaults = queue && (await workerDefaults(queue, {}));
  return { cacheMs: Math.round(cacheTtl ?? defaults?.cacheMs ?? 0), lastStore: defaults?.store };
}
