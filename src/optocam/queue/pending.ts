// The pending list, as an operator sees and mends it.
import type { CutOffs } from "./entries.ts";
import { ALIVE_MS } from "./health.ts";
import listPendingLua from "./lua/list-pending.lua";
import reclaimLua from "./lua/reclaim.lua";
import removeIdleConsumersLua from "./lua/remove-idle-consumers.lua";
import { type Cursor, type Page, pages } from "./pages.ts";
import { list, type Queue, script } from "./script.ts";

export interface PendingFilter {
  minIdleMs: number;
  /** A consumer's name, or how it begins up to a dash. */
  consumer?: string | undefined;
  /** Entry IDs or image IDs. */
  ids?: string[] | undefined;
}

export interface PendingEntry {
  id: string;
  image_id?: string;
  consumer: string;
  idleMs: number;
  deliveries: number;
  retries: number;
  reason?: string;
  cutOffs?: CutOffs;
  /** Set if its worker deferred it: how long until another may try. */
  dueInMs?: number;
  /** Someone deleted the entry without acknowledging it. */
  isDeleted: boolean;
}

const pendingPage = script<PendingFilter & Cursor, Page<PendingEntry>>(listPendingLua);

const reclaimPage = script<PendingFilter & Cursor, Page<PendingEntry>>(reclaimLua);

export const pendingEntries = (queue: Queue, filter: PendingFilter) =>
  pages((cursor) => pendingPage(queue, { ...filter, cursor }));

export const reclaimEntries = (queue: Queue, filter: PendingFilter) =>
  pages((cursor) => reclaimPage(queue, { ...filter, cursor }));

interface IdleConsumers {
  minIdleMs: number;
  /** Consumers whose process is known to have ended. */
  gone: string[];
  dryRun: boolean;
}

const removeIdle = script<IdleConsumers & { aliveMs: number }, string[]>(removeIdleConsumersLua);

/** Removes consumers that own nothing. Gives their names. */
export const removeIdleConsumers = async (queue: Queue, args: IdleConsumers) =>
  list(await removeIdle(queue, { ...args, aliveMs: ALIVE_MS }));
