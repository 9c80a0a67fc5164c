// Whether the manifest needs attention. An idle sync loads no more of this folder than this and `keeper.ts`.
import type { ManifestState } from "../queue/manifest-state.ts";

/** About how many records go in a piece: 60 kB, which a poor link can finish. */
export const PIECE_RECORDS = 1000;
/** How many records of photos that have left the card stay in Redis. */
export const KEPT_RECORDS = 2000;
/** How many photos are stored or pruned between two looks for records that can go. */
export const TRIM_STEP = 500;

/** The records of the `onCard` photos that a scan has just seen cannot go, so they are no reason to look. */
export const isTrimDue = ({ objects, fields }: ManifestState, onCard = 0) =>
  objects >= Math.max(KEPT_RECORDS + TRIM_STEP, onCard + KEPT_RECORDS, Number(fields.trim_at ?? 0));

/** Records that are there before the manifest has been opened come from an earlier release. */
export const hasUnwritten = ({ objects, unwritten, fields }: ManifestState) =>
  unwritten > 0 || fields.rewrite !== undefined || (objects > 0 && !fields.opened);
