/** An entry's own fields. Any program may have written them, so none is trusted. */
export interface EntryFields {
  image_id?: string;
  path?: string;
  timestamp?: string;
  camera?: string;
  version?: string;
  size?: string;
  fingerprint?: string;
  /** The folder whose scan found it. */
  folder?: string;
  /** Asks the worker to put the photo in the cache for this many milliseconds. */
  cache_ms?: string;
  /** Asks the worker to compare the store's copy whatever the index says, and to send even a forgotten photo. */
  again?: string;
}

/** How a file has fared on a link that broke while it was under way. */
export interface CutOffs {
  count: number;
  /** How many of them in a row left the store with no more of the file than before. */
  withoutGain: number;
  /** The farthest that it got. Buffers on the way may have held some of that. */
  sentBytes: number;
  size: number;
  /** What the store had at the start of the last try. Unset if it cannot resume this file. */
  resumedAt?: number | undefined;
}

export interface StreamEntry {
  id: string;
  fields: EntryFields;
  version: number;
  retries: number;
  /** Why it last failed or had to wait. */
  reason?: string;
  /** It has failed while the store took other photos. */
  failedAlone?: boolean;
  cutOffs?: CutOffs;
  /** When the photo was taken, in Redis's milliseconds. */
  takenAt: number;
  isFresh: boolean;
  /** Some version of its image has been stored before. */
  isIndexed?: boolean;
  /** An earlier attempt may have stored it without recording that. */
  mayBeStored?: boolean;
}

/** As in lua/shared/entries.lua. */
export const LONGEST_FIELD = 4096;
