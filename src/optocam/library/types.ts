// The library's options and results. Options are named after the commands' flags; times are in milliseconds
// and sizes in bytes.

type Optional<T> = { [Name in keyof T]?: T[Name] | undefined };

/** `step` is detail for a trace, and `warning` needs a person. */
export type EventListener = (
  level: "step" | "info" | "warning",
  event: string,
  fields?: Record<string, string | number | boolean | undefined>,
) => void;

export type CommonOptions = Optional<{
  /** The photo folder. Default: `OPTOCAM_DIR`, else `~/photos`. */
  folder: string;
  /** Default: `OPTOCAM_REDIS`, else a private redis-server. */
  redis: string;
  stream: string;
  group: string;
  /** This camera's name in the store. Default: `OPTOCAM_CAMERA`, else the host name. */
  camera: string;
  /** Patterns as in .gitignore, for files to take besides photos and videos. */
  include: string[];
  exclude: string[];
  /** Above this many entries, photos wait in the folder. */
  maxBacklog: number;
  /** How old a file that does not look whole must be to count as finished. */
  settle: number;
  /** Is given the events that `optocam work --json` prints. */
  onEvent: EventListener;
  /** Also report `step` events. */
  trace: boolean;
}>;

export interface EnqueueOptions extends CommonOptions {
  /** Also queue stored and forgotten photos. */
  again?: boolean | undefined;
}

export type WorkerOptions = CommonOptions &
  Optional<{
    /** A camera to fetch from first, as `ssh://root@host` or `http://host`. Default: `OPTOCAM_FROM`. */
    from: string;
    /** The one camera whose SSH host key is not checked. Default: `OPTOCAM_ANY_HOST_KEY`. */
    anyHostKey: string;
    /** The store, which `from` can do without. Default: `OPTOCAM_TO`. */
    to: string;
    /** Accept that the store is empty or another one, and send everything to it. */
    newStore: boolean;
    /** How this worker's consumer name begins. */
    consumer: string;
    lane: "fast" | "slow";
    /** The most transfers at once. */
    concurrency: number;
    /** The most bytes a second to the store. */
    bwlimit: number;
    /** A photo's own failures before it is a dead letter. */
    maxRetries: number;
    retryDelay: number;
    /** How long an entry must lie untouched to count as abandoned. */
    minIdle: number;
    /** Send a small picture to Redis before each photo. Default: `OPTOCAM_PREVIEWS`. */
    previews: boolean;
    cacheTtl: number;
    cacheSize: number;
    /** A URL to post to: dead letters, a lasting outage, damaged or unreadable photos, a nearly full card. */
    notify: string;
    /** How long an outage may last before it is posted. */
    warnAfter: number;
    /** A URL to GET after each sync that succeeds, or each minute while `work` does. */
    ping: string;
  }>;

export type SyncOptions = WorkerOptions &
  Optional<{
    /** Stop after this long, and leave the rest for the next sync. */
    maxTime: number;
    /** Stops the sync, which then fails as `cancelled`. */
    signal: AbortSignal;
  }>;

export type WorkOptions = WorkerOptions & {
  signal: AbortSignal;
  /** How often to scan for what the watch missed. */
  rescan?: number | undefined;
};

export interface EnqueueResult {
  outcome: "ok";
  queued: number;
  /** Queued or stored already. */
  known: number;
  /** Still being written, or held back. */
  waiting: number;
  /** Left in the folder because the backlog is full. */
  held_back: number;
  skipped: number;
  redis: string;
}

export interface SyncResult {
  outcome: "ok";
  queued: number;
  uploaded: number;
  already_stored: number;
  skipped: number;
  failed: number;
  dead: number;
  /** Stored, although the file ends early. */
  damaged: number;
  bytes: number;
  ms: number;
  /** Left for a later sync. */
  waiting: number;
  held_back: number;
  /** All of this camera's, from earlier runs too. */
  dead_letters: number;
  /** Empty, like `store`, if fetching was the whole job. */
  redis: string;
  store: string;
  /** With `from`: the camera's address, the photos put in the folder, and the bytes received. */
  from?: string;
  fetched?: number;
  fetched_bytes?: number;
}

export interface WorkResult {
  outcome: "ok";
  /** With `from`. */
  fetched?: number;
  uploaded: number;
  failed: number;
  dead: number;
  bytes: number;
}
