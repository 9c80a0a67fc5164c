// What follows when the link breaks in the middle of a file.
import type { CutOffs } from "../../queue/entries.ts";
import type { ValidEntry } from "../jobs/job.ts";

/** What one try at a file has achieved. */
export interface Attempt {
  readonly beganAt: number;
  /** Another file has been stored since the link last broke, so this one gets only the rest of the spell. */
  readonly isLateInSpell: boolean;
  sentBytes: number;
  /** The bytes that the store already had. Unset if it cannot resume this file. */
  resumedAt?: number;
}

/** Once is bad luck: any file may be under way when the link goes. */
const REPEATED = 2;
/** How often starting late in a spell excuses a cut-off. */
const EXCUSED = 3;

export function addCutOff(
  { cutOffs: before, photo }: ValidEntry,
  { isLateInSpell, sentBytes, resumedAt }: Attempt,
): CutOffs {
  const hasAdvanced = (resumedAt ?? 0) > (before?.resumedAt ?? 0);
  const count = (before?.count ?? 0) + 1;
  const isExcused = isLateInSpell && count <= EXCUSED;
  return {
    count,
    withoutGain: (hasAdvanced ? 0 : (before?.withoutGain ?? 0)) + (isExcused ? 0 : 1),
    sentBytes: Math.max(Math.min((resumedAt ?? 0) + sentBytes, photo.size), before?.sentBytes ?? 0),
    size: photo.size,
    resumedAt,
  };
}

export const keepsBeingCutOff = ({ cutOffs }: ValidEntry) => (cutOffs?.withoutGain ?? 0) >= REPEATED;
