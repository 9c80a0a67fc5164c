// What follows when the link breaks in the middle of a file.
import { KEPT_BYTES } from "../../photos/reading.ts";
import type { CutOffs } from "../../queue/entries.ts";
import type { ValidEntry } from "../jobs/job.ts";

/** What one try at a file has achieved. */
export interface Attempt {
  readonly beganAt: number;
  sentBytes: number;
  /** The bytes that the store already had. Unset if it cannot resume this file. */
  resumedAt?: number;
}

/** Once is bad luck: any file may be under way when the link goes. */
const REPEATED = 2;

export function addCutOff(
  { cutOffs: before, photo }: ValidEntry,
  { sentBytes, resumedAt }: Attempt,
): CutOffs {
  const hasAdvanced = (resumedAt ?? 0) > (before?.resumedAt ?? 0);
  return {
    count: (before?.count ?? 0) + 1,
    withoutGain: hasAdvanced ? 1 : (before?.withoutGain ?? 0) + 1,
    sentBytes: Math.max(Math.min((resumedAt ?? 0) + sentBytes, photo.size), before?.sentBytes ?? 0),
    size: photo.size,
    resumedAt,
  };
}

export const keepsBeingCutOff = ({ cutOffs }: ValidEntry) => (cutOffs?.withoutGain ?? 0) >= REPEATED;

/**
 * Files below this size go before `entry`, so that a short spell of link finishes something. A file that the link
 * carries in a moment waits for none, and neither does a fresh photo.
 */
export function overtakenBelow(entry: ValidEntry, windowBytes: number): number {
  const { size } = entry.photo;
  if (keepsBeingCutOff(entry)) return Number.MAX_SAFE_INTEGER;
  return size <= windowBytes || (entry.isFresh && size <= KEPT_BYTES) ? 0 : size / 2;
}
