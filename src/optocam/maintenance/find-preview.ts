import { Failure } from "../../core/failure.ts";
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

/** The preview that `text` names, or with no `text` the newest. */
export async function pickPreview(cameras: CameraQueue[], text: string | undefined): Promise<FoundPreview> {
  if (text === undefined) {
    const newest = await newestPreview(cameras);
    if (!newest) throw new Failure("invalid", "There is no preview in Redis.", { hint: HINT });
    return newest;
  }
  const find = async (queue: CameraQueue, imageId: string) => {
    // A key names one photo, which may not be the last of its name. It is the first ID that is tried.
    const stored = imageId === text ? await findByKey(queue, text) : undefined;
    const preview = await findPreview(queue, { imageId: stored?.id ?? imageId });
    if (stored) return preview && stored.current && preview.version === stored.version ? preview : null;
    return preview || undefined;
  };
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
