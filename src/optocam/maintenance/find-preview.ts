import { Failure } from "../../core/failure.ts";
import { findImages } from "../queue/catalog.ts";
import type { CameraQueue } from "../queue/fleet.ts";
import { findPreview, type Preview, readPreview } from "../queue/previews.ts";
import { findByKey } from "../queue/stored-photos.ts";
import { forEachCamera } from "./cameras.ts";
import { NotFound, pickImage } from "./find-image.ts";

export interface FoundPreview extends Preview {
  queue: CameraQueue;
}

const HINT =
  "A worker makes previews of JPEGs if it runs with --previews. They expire after a day, or --cache-ttl.";

export async function newestPreview(cameras: CameraQueue[]): Promise<FoundPreview | undefined> {
  const found = await forEachCamera(cameras, async (queue) => {
    const preview = await findPreview(queue, {});
    return preview ? [{ ...preview, queue }] : [];
  });
  return found.flat().sort((a, b) => b.takenAt - a.takenAt)[0];
}

/** `imageId` is one that `text` may mean. Null if `text` is the key of a photo whose preview is gone. */
async function previewNamed(queue: CameraQueue, imageId: string, text: string) {
  const stored = imageId === text ? await findByKey(queue, text) : undefined;
  const preview = await findPreview(queue, { imageId: stored?.id ?? imageId });
  if (stored) return preview && stored.current && preview.version === stored.version ? preview : null;
  if (!preview || text !== `${queue.camera?.name}/${preview.name}`) return preview || undefined;
  // Redis may have dropped the key's record. If the last photo of that name got another key, it is not the one meant.
  const last = (await findImages(queue, [imageId])).get(imageId);
  return last && last.key !== text ? null : preview;
}

/** The preview that `text` names, or with no `text` the newest. */
export async function pickPreview(cameras: CameraQueue[], text: string | undefined): Promise<FoundPreview> {
  if (text === undefined) {
    const newest = await newestPreview(cameras);
    if (!newest) throw new Failure("invalid", "There is no preview in Redis.", { hint: HINT });
    return newest;
  }
  const find = (queue: CameraQueue, imageId: string) => previewNamed(queue, imageId, text);
  const match = await pickImage(cameras, text, find, { what: "preview", see: "optocam ls" }).catch((error) =>
    error instanceof NotFound ? undefined : Promise.reject(error),
  );
  if (!match?.found) throw new Failure("invalid", `${text} has no preview in Redis.`, { hint: HINT });
  return { ...match.found, queue: match.queue };
}

export async function bytesOf(preview: FoundPreview): Promise<Buffer> {
  const jpeg = await readPreview(preview.queue, preview);
  if (jpeg) return jpeg;
  throw new Failure("failed", `The preview of ${preview.imageId} has just been removed.`, {
    hint: "Try again.",
  });
}
