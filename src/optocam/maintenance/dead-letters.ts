import { type DeadLetter, deadLetters, findDeadLetters, resolveDeadLetters } from "../queue/dead.ts";
import type { CameraQueue } from "../queue/fleet.ts";
import { pagesOfEach } from "./cameras.ts";
import { pickImage } from "./find-image.ts";

export type DeadLetterAction = "retried" | "dropped";

async function* findPages(cameras: CameraQueue[], images: string[]) {
  if (images.length === 0) return yield* pagesOfEach(cameras, deadLetters);
  // Every name is checked before anything is changed.
  const find = async (queue: CameraQueue, imageId: string) => (await findDeadLetters(queue, [imageId]))[0];
  const picked = [];
  for (const image of images)
    picked.push(await pickImage(cameras, image, find, { what: "dead letter", see: "optocam dead" }));
  for (const { queue, found } of picked) yield { queue, page: [found] };
}

/** The dead letters of the images named, or all of them. With `action`, each is resolved before it is given. */
export async function* selectDeadLetters(
  cameras: CameraQueue[],
  images: string[],
  action?: DeadLetterAction,
): AsyncGenerator<{ queue: CameraQueue; page: DeadLetter[] }> {
  for await (const { queue, page } of findPages(cameras, images)) {
    const imageIds = page.map(({ image_id }) => image_id);
    yield { queue, page: action ? await resolveDeadLetters(queue, imageIds, action) : page };
  }
}
