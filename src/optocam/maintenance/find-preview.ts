import { Failure } from "../../core/failure.ts";
import type { CameraQueue } from "../queue/fleet.ts";
import { findPreview, type Preview, readPreview } from "../queue/previews.ts";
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
  const find = async (queue: CameraQueue, imageId: string) =>
    (await findPreview(queue, { imageId })) || undefined;
  const { queue, found } = await pickImage(cameras, text, find, { what: "preview", see: "optocam ls" }).catch(
    (error) =>
      Promise.reject(
        error instanceof NotFound
          ? new Failure("invalid", `${text} has no preview in Redis.`, { hint: HINT })
          : error,
      ),
  );
  return { ...found, queue };
}

export async function bytesOf(preview: FoundPreview): Promise<Buffer> {
  const jpeg = await readPreview(preview.queue, preview);
  if (jpeg) return jpeg;
  throw new Failure("failed", `The preview of ${preview.imageId} has just been removed.`, {
    hint: "Try again.",
  });
}
