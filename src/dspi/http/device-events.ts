// What happens on the device, as events. The owner reports the changes of its own clients, even on a UART whose
// notifications are off, and the device's notifications tell of knobs and other controllers.
import { Failure } from "../../core/failure.ts";
import { pause } from "../../core/wait.ts";
import { eventName, notificationArguments } from "../capture/render/arguments.ts";
import { argumentsObject } from "../capture/render/describe.ts";
import { settingValue, valuesOf } from "../device/settings/live-state.ts";
import { type ClientSettings, OwnerClient } from "../owner/client/client.ts";
import type { JobResult } from "../owner/jobs.ts";
import type { FeedItem } from "../owner/messages.ts";
import { newRequestId } from "../owner/request-id.ts";
import { CHIPS, type Chip } from "../protocol/chips.ts";
import { decodeNotification, type Notification, NotifyEvent } from "../protocol/notifications.ts";
import { settingName, settingsOf } from "../protocol/settings/settings.ts";
import { type Readable, readable, readableChanges } from "../settings/readable.ts";

/** A change has the `request_id` of one of the owner's clients, or says `by` whom the device saw it made. */
type Cause = { request_id?: string; by?: unknown };

export type DeviceEvent =
  | { event: "link"; connected: true; notifications: boolean }
  | { event: "link"; connected: false; message: string }
  | ({ event: "settings"; settings: Record<string, Readable> } & Cause)
  | ({ event: "preset"; slot: unknown; preset?: string } & Cause)
  /** Something has changed, or may have, and the listener must read again what it shows. */
  | ({ event: "stale" } & Cause)
  | { event: "notification"; name: string; arguments: object };

const RECONNECT_MS = 1000;
/** A device that is switched off leaves its serial adapter in place, so only asking shows that it has gone. */
const LOOK_EVERY_MS = 5000;

function eventsOfChange({ id: request_id, kind, result }: FeedItem & { type: "change" }): DeviceEvent[] {
  if (result && (kind === "changeSettings" || kind === "undo")) {
    const { changes, attempts } = result as JobResult<typeof kind>;
    const settings = Object.fromEntries(readableChanges(changes).map(({ setting, to }) => [setting, to]));
    return attempts > 0 ? [{ event: "settings", request_id, settings }] : [];
  }
  if (result && kind === "applySlot") {
    const { slot, preset } = result as JobResult<typeof kind>;
    return [{ event: "preset", request_id, slot, preset }];
  }
  return kind === "clearClips" ? [] : [{ event: "stale", request_id }];
}

/** The settings that a PARAM_CHANGED gives whole. It holds a piece of the bulk block. */
function settingsOfPacket({ body }: Notification, chip: Chip): [string, Readable][] {
  const start = body.readUInt16LE(0);
  const bytes = body.subarray(8, 8 + body.readUInt16LE(2));
  return settingsOf(chip).flatMap((setting): [string, Readable][] => {
    const { parameter, address } = setting;
    const at = parameter.offset(address) - start;
    if (at < 0 || at + parameter.size > bytes.length) return [];
    const name = settingName(setting, chip);
    return [
      [name, readable(name, valuesOf(settingValue(setting, bytes.subarray(at, at + parameter.size))), chip)],
    ];
  });
}

function eventOfNotification(notification: Notification, chip: Chip): DeviceEvent {
  const values = argumentsObject(notificationArguments(notification, chip));
  const { event } = notification;
  if (event === NotifyEvent.PRESET_LOADED) return { event: "preset", slot: values.slot };
  if (event !== NotifyEvent.PARAM_CHANGED && event !== NotifyEvent.BULK_INVALIDATED)
    return { event: "notification", name: eventName(event), arguments: values };
  const settings = event === NotifyEvent.PARAM_CHANGED ? settingsOfPacket(notification, chip) : [];
  return settings.length > 0
    ? { event: "settings", by: values.by, settings: Object.fromEntries(settings) }
    : { event: "stale", by: values.by };
}

/** Sends events until the link or the owner is lost. It throws or returns the reason. */
async function followOnce(client: OwnerClient, send: (event: DeviceEvent) => void, signal: AbortSignal) {
  const look = () =>
    client.run("notifying", undefined, { id: newRequestId(), origin: "http", isPoll: true, signal });
  const connection = await client.connect();
  const first = await look();
  const chip = CHIPS.find(({ name }) => name === first.chip) as Chip;
  const lost = new AbortController();
  let lastSeq: number | undefined;
  void connection.closed.then(() => lost.abort("The port's owner ended."));
  connection.onFeed = (item) => {
    if (item.type === "link" && !item.isOpen) lost.abort("The link to the device dropped.");
    if (item.type === "missed") send({ event: "stale" });
    if (item.type === "change") for (const event of eventsOfChange(item)) send(event);
    const notification = item.type === "notification" && decodeNotification(Buffer.from(item.hex, "hex"));
    if (!notification) return;
    // The device has dropped some, or has restarted.
    if (lastSeq !== undefined && notification.seq !== ((lastSeq + 1) & 0xff)) send({ event: "stale" });
    lastSeq = notification.seq;
    send(eventOfNotification(notification, chip));
  };
  await connection.ask({ type: "subscribe", feed: "changes" });
  await connection.ask({ type: "subscribe", feed: "notifications" });
  for (let wasOn: boolean | undefined; !lost.signal.aborted; await pause(LOOK_EVERY_MS, lost.signal)) {
    const { isOn } = await look();
    if (isOn !== wasOn) send({ event: "link", connected: true, notifications: isOn });
    wasOn = isOn;
  }
  return String(lost.signal.reason);
}

/** Outlasts unplugs and owners, until `signal` aborts. */
export async function followDevice(
  settings: ClientSettings,
  send: (event: DeviceEvent) => void,
  signal: AbortSignal,
): Promise<void> {
  let reported: string | undefined;
  const sendAndNote = (event: DeviceEvent) => {
    reported = undefined;
    send(event);
  };
  while (!signal.aborted) {
    // Whoever replaced the owner chose its baud rate, and a listener must not keep replacing it.
    const client = new OwnerClient({ ...settings, anyBaud: true });
    const disconnect = () => void client.disconnect();
    signal.addEventListener("abort", disconnect);
    const message = await followOnce(client, sendAndNote, signal).catch(
      (error) => Failure.from(error).message,
    );
    signal.removeEventListener("abort", disconnect);
    await client.disconnect();
    if (message !== reported) send({ event: "link", connected: false, message });
    reported = message;
    await pause(RECONNECT_MS, signal);
  }
}
