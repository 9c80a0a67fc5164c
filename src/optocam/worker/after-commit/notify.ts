import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { messageOf } from "../../../core/failure.ts";
import type { Camera } from "../../local/camera.ts";
import { endNotification, leaseNotification } from "../../queue/dead.ts";
import type { Queue } from "../../queue/script.ts";
import type { Log } from "../settings.ts";

const TIMEOUT_MS = 4000;

async function post(url: URL, body: object): Promise<void> {
  const { request } = await (url.protocol === "https:" ? import("node:https") : import("node:http"));
  const options = { method: "POST", headers: { "content-type": "application/json" }, agent: false };
  const sent = request(url, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) }).end(
    JSON.stringify(body),
  );
  const [response] = (await once(sent, "response")) as [IncomingMessage];
  sent.on("error", () => {}).destroy();
  if (!String(response.statusCode).startsWith("2")) throw new Error(`HTTP ${response.statusCode}`);
}

/** Posts each dead letter that has not been announced. One that cannot be is kept for the next try. */
export async function announceDead(queue: Queue, url: URL, camera: Camera, log: Log): Promise<void> {
  for (;;) {
    const letter = await leaseNotification(queue, { leaseMs: 2 * TIMEOUT_MS });
    if (!letter) return;
    const { image_id, entry_id, reason, retry_count, consumer, fields, died_at } = letter;
    const text = `optocam on ${camera.name} gave up on a photo. Run: optocam dead`;
    const about = { image_id, entry_id, path: fields.path, reason, retry_count, consumer };
    const error = await post(url, {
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
