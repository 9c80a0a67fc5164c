import { jsonLine } from "../../../core/text.ts";
import { commandName } from "../../protocol/commands/catalog.ts";
import { statusName } from "../../protocol/commands/status.ts";
import { decodeReply, decodeRequest, FrameType, payloadOf } from "../../protocol/frames.ts";
import { decodeNotification } from "../../protocol/notifications.ts";
import { announcedSize } from "../../protocol/parser.ts";
import { directionOf } from "../analyse/channel-reader.ts";
import { eventName, notificationArguments, replyArguments, requestArguments } from "./arguments.ts";
import type { FrameArgument } from "./setting-values.ts";

export interface Meaning {
  /** For a reply, the name of its request. */
  command: string | undefined;
  status?: string;
  arguments: FrameArgument[];
}

export const nameOf = (request: Buffer) => commandName(decodeRequest(request));

/** What a whole frame says. Give a reply its request frame, to have its payload read too. */
export function meaningOf(frame: Buffer, requestFrame?: Buffer): Meaning {
  if (directionOf(frame) === "tx")
    return { command: nameOf(frame), arguments: requestArguments(decodeRequest(frame)) };
  if (frame[1] === FrameType.NOTIFY) {
    const notification = decodeNotification(payloadOf(frame));
    if (!notification) return { command: undefined, arguments: [] };
    const { event, seq } = notification;
    return { command: eventName(event), arguments: [...notificationArguments(notification), ["seq", seq]] };
  }
  const { status, payload } = decodeReply(frame);
  const request = requestFrame && decodeRequest(requestFrame);
  return {
    command: request && commandName(request),
    status: statusName(status),
    arguments: replyArguments(payload, request),
  };
}

function valueText([, value, unit]: FrameArgument): string {
  if (typeof value === "boolean") return value ? "on" : "off";
  if (typeof value === "string") return /^[\w.,-]+$/.test(value) ? value : jsonLine(value);
  return `${value}${unit?.replace(" ", "_") ?? ""}`;
}

/** Such as `slot=2 name=vocal`. It is safe to print. */
export const argumentsText = (list: FrameArgument[]) =>
  list.map((argument) => `${argument[0]}=${valueText(argument)}`).join(" ");

export const argumentsObject = (list: FrameArgument[]) =>
  Object.fromEntries(list.map(([name, value]) => [name, value]));

/**
 * One frame in a few words that are safe to print, such as `STORE.PRESET_LOAD slot=2` or `OK name=vocal`.
 * Give a reply its request frame, to have its payload read too.
 */
export function describeFrame(frame: Buffer, requestFrame?: Buffer): string {
  if (!directionOf(frame) || announcedSize(frame, 0) !== frame.length)
    return `${frame.length} bytes, not one frame`;
  const meaning = meaningOf(frame, requestFrame);
  return `${meaning.status ?? meaning.command ?? "notification"} ${argumentsText(meaning.arguments)}`.trimEnd();
}
