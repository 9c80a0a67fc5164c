// How a worker claims entries, and keeps them.
import type { StreamEntry } from "./entries.ts";
import claimLua from "./lua/claim.lua";
import claimSmallestLua from "./lua/claim-smallest.lua";
import heartbeatLua from "./lua/heartbeat.lua";
import takeOverLua from "./lua/take-over.lua";
import { type Queue, script } from "./script.ts";

export type Lane = "fast" | "slow";

export const LONGEST_BACKOFF_MS = 3600_000;

export interface ClaimRequest {
  consumer: string;
  /** Unset: both. */
  lane: Lane | undefined;
  count: number;
  bytes: number;
}

interface Claimed {
  entries: StreamEntry[];
  /** The request was filled, so more entries may be waiting. */
  hasMore: boolean;
  now: number;
}

interface Claim extends ClaimRequest {
  maxFresh: number;
  newerThan: number;
  /** A takeover is under way, so entries that were moved to the back wait for what it may find. */
  isTakingOver: boolean;
}

/** Claims the oldest entries, and up to `maxFresh` fresh ones that were taken after `newerThan`. */
export const claim = script<Claim, Claimed & { awaitsTakeover: boolean }>(claimLua);

/** Claims the smallest files near the head of the stream, ahead of their turn. */
export const claimSmallest = script<
  ClaimRequest & { smallerThan: number; folder: string },
  Omit<Claimed, "hasMore">
>(claimSmallestLua);

/** Claimed, deferred and unclaimed entries alike. */
export const queueLength = ({ redis, stream }: Queue) => redis.call<number>("XLEN", stream);

interface Takeover extends ClaimRequest {
  cursor: string | undefined;
  minIdleMs: number;
  /** Consumers whose process is known to have ended. */
  gone: string[];
  folder: string;
  /** Whether to take the entries that this consumer itself deferred. */
  includeOwn: boolean;
}

/** One page of the pending list. Also deletes what other programs acknowledged and left in the stream. */
export const takeOver = script<Takeover, Claimed & { next?: string; examined: number; deleted: string[] }>(
  takeOverLua,
);

/** Shows that the worker lives and resets its entries' idle time. Gives those that are no longer its own. */
export const heartbeat = script<{ consumer: string; ids: string[] }, string[]>(heartbeatLua);
