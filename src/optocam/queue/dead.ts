import type { EntryFields } from "./entries.ts";
import endNotificationLua from "./lua/end-notification.lua";
import findDeadLettersLua from "./lua/find-dead-letters.lua";
import leaseNotificationLua from "./lua/lease-notification.lua";
import listDeadLettersLua from "./lua/list-dead-letters.lua";
import resolveDeadLettersLua from "./lua/resolve-dead-letters.lua";
import { type Cursor, type Page, pages } from "./pages.ts";
import { list, type Queue, script } from "./script.ts";

export interface DeadLetter {
  image_id: string;
  entry_id: string;
  reason: string;
  retry_count: number;
  consumer: string;
  died_at: number;
  fields: EntryFields;
}

const deadLetterPage = script<Cursor, Page<DeadLetter>>(listDeadLettersLua);

export const deadLetters = (queue: Queue) => pages((cursor) => deadLetterPage(queue, { cursor }));

const find = script<{ imageIds: string[] }, DeadLetter[]>(findDeadLettersLua);

export const findDeadLetters = async (queue: Queue, imageIds: string[]) =>
  list(await find(queue, { imageIds }));

/** A retried one is queued with its retries unused. A dropped one stays excluded from scans. */
const resolve = script<{ imageIds: string[]; action: "retried" | "dropped" }, DeadLetter[]>(
  resolveDeadLettersLua,
);

export const resolveDeadLetters = async (queue: Queue, imageIds: string[], action: "retried" | "dropped") =>
  list(await resolve(queue, { imageIds, action }));

/** Gives a dead letter to post. The lease keeps other workers from posting it too. */
export const leaseNotification = script<{ leaseMs: number }, DeadLetter | false>(leaseNotificationLua);

export const endNotification = script<{ imageId: string; isSent: boolean }, false>(endNotificationLua);
