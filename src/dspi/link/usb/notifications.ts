import { setTimeout as delay } from "node:timers/promises";
import { uptimeMs } from "../../../core/clock.ts";
import { decodeNotification } from "../../protocol/notifications.ts";
import { bytesOf, type UsbDevice } from "./devices.ts";

export const NOTIFY_ENDPOINT = 3;
export const NOTIFY_TIMEOUT_MS = 250;
const PACKET_SIZE = 64;
const POLL_MS = 20;
/** The device queues 31 events, and holds one more ready to send. */
const MOST_QUEUED = 32;
/** A queued packet comes at once, so a read that takes this long found the queue empty. */
const EMPTY_QUEUE_MS = 15;

interface Listener {
  isOpen(): boolean;
  packet(packet: Buffer): void;
  error(error: unknown): undefined;
}

/**
 * Reads the notification endpoint until the link closes, and drops what the device queued before it opened.
 * Older firmware always has a packet ready, an idle one if need be, so only a second idle one means "no more".
 * Later firmware answers only with an event, or after 100 ms of quiet.
 */
export async function readNotifications(device: UsbDevice, listener: Listener): Promise<void> {
  let mayBeQueued = MOST_QUEUED;
  for (let idle = 0; listener.isOpen(); ) {
    const askedAt = uptimeMs();
    // A flash write times this out, and early firmware has no such endpoint.
    const packet = await device
      .transferIn(NOTIFY_ENDPOINT, PACKET_SIZE, NOTIFY_TIMEOUT_MS)
      .then(bytesOf, listener.error);
    idle = packet && packet.length > 1 ? 0 : idle + 1;
    if (packet && (idle > 1 || uptimeMs() - askedAt > EMPTY_QUEUE_MS)) mayBeQueued = 0;
    if (packet && decodeNotification(packet) && mayBeQueued-- <= 0) listener.packet(packet);
    if (packet && idle < 2) continue;
    idle = 0;
    await delay(POLL_MS);
  }
}
