import { messageOf } from "../../../core/failure.ts";
import type { Camera } from "../../local/camera.ts";
import { endNotification, leaseNotification } from "../../queue/dead.ts";
import type { Queue } from "../../queue/script.ts";
import { send, TIMEOUT_MS } from "../notify/send.ts";
import type { Log } from "../settings.ts";

/** Posts each dead letter that has not been posted yet. One that cannot be is kept for the next try. */
export async function postDeadLetters(queue: Queue, url: URL, camera: Camera, log: Log): Promise<void> {
  for (;;) {
    const letter = await leaseNotification(queue, { leaseMs: 2 * TIMEOUT_MS });
    if (!letter) return;
    const { image_id, entry_id, reason, retry_count, consumer, fields, died_at } = letter;
    const text = `optocam on ${camera.name} gave up on a photo. Run: optocam dead`;
    const about = { image_id, entry_id, path: fields.path, reason, retry_count, consumer };
    const error = await send(url, {
      event: "dead_letter",
      camera: camera.name,
      ...about,
      died_at: new Date(died_at),
      text,
    }).catch(messageOf);
    await endNotification(queue, { imageId: image_id, isSent: error === undefined });
    // A webhook's path is often its secret.
    if (error !== undefined)
      return log("warning", "notify_failed", { image_id, reason: `${url.host}: ${error}` });
  }
}
