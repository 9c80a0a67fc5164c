import { createHash } from "node:crypto";
import { Failure, type FailureDetails } from "../../core/failure.ts";

/** Bytes whose size and hash are known before they are sent. */
export interface Content {
  size: number;
  /** Lower-case hex. */
  sha256: string;
  /** The photo's date, which a new copy is given where the store can keep it. */
  mtimeMs?: number | undefined;
  /**
   * The bytes from offset `from` (0) on; may be called again. Buffers are reused, so finish with one chunk
   * before asking for the next. If the file has changed, this throws in place of the next chunk:
   * let that error through as it is. `--bwlimit` paces it.
   */
  chunks(from?: number): AsyncIterable<Buffer>;
  /** Set where `chunks` is paced: the same content at full speed, for reads that stay on this machine. */
  unthrottled?: Content | undefined;
  /** The same bytes all at once, where they are already in memory and not paced. */
  inMemory?: readonly Buffer[] | undefined;
  /** Another hash of the same bytes, such as S3's MD5. Not paced. */
  digest(algorithm: string, onChunk?: () => void): Promise<Buffer>;
}

/** Given to each operation. `stall.ts` aborts `signal` once `onProgress` has been silent for too long. */
export interface Transfer {
  signal: AbortSignal;
  /** Call with the bytes just moved, or with 0 for any other sign of life. */
  onProgress(bytes: number): void;
  /** Call when the content has arrived and only round trips remain, so that another transfer may start. */
  onSent?(): void;
  /** Call before sending a file whose upload could be resumed, with the bytes that the store already has. */
  onResume?(offset: number): void;
}

/** `same` and `different` say what a taken name holds. It is left as it was. */
export type PutResult = "stored" | "same" | "different";

export interface StoredFile {
  key: string;
  size: number;
}

export interface StoredDetails {
  size: number;
  /**
   * The file's date, which a store may round to 2 s. On S3 it is the photo's or unset. Elsewhere a copy that
   * was given none has the date of its upload.
   */
  mtimeMs?: number | undefined;
  /** What the upload said, where the store keeps that (S3). It does not show that the bytes are still sound. */
  sha256?: string | undefined;
}

/** A photo that the index says is in the store. */
export interface Recorded extends StoredFile {
  sha256: string;
}

/** Something about a working store that its owner should know. */
export interface StoreWarning {
  message: string;
  hint: string;
}

export interface SweepOptions {
  /** Nothing waits to be sent, so no partial upload will be resumed. */
  dropParts?: boolean | undefined;
}

/** The folder for unfinished uploads, directly below a camera's own. */
export const TEMP_FOLDER = ".optocam-tmp";
/** The name of the manifest's folder, for `ownFolder`. */
export const MANIFEST_FOLDER = "optocam-manifest";

/**
 * A write-once place for photos. A key is `<camera name>/<path>`, with no empty, `.` or `..` part.
 * Operations fail with a `StoreFault` or a `PhotoRefused`.
 */
export interface Store {
  /** Names this store in Redis keys: letters and digits, the same from every machine. */
  readonly id: string;
  /** For messages. Holds no password. */
  readonly label: string;
  /** The real path of a store that is a directory. */
  readonly directory?: string;
  /** Throws unless the store can be reached and is the right one. The next `put` does not ask again. */
  reach(transfer: Transfer): Promise<void>;
  /** Stores `content` whole or not at all, and never replaces what is there. */
  put(key: string, content: Content, transfer: Transfer): Promise<PutResult>;
  /** Makes every finished `put` durable, and tidies up after it. Called once before each batch is acknowledged. */
  flush(transfer: Transfer): Promise<void>;
  /** Hands each chunk to `take`, which must not keep it. False if there is no such file. */
  read(key: string, take: (chunk: Buffer) => unknown, transfer: Transfer): Promise<boolean>;
  /** Whether the file can be opened just now. A server may answer `stat` from a cache. */
  opens(key: string, transfer: Transfer): Promise<boolean>;
  /** What the store says of a file without reading it. Undefined if there is no such file. */
  stat(key: string, transfer: Transfer): Promise<StoredDetails | undefined>;
  /**
   * Gives an existing copy a date. False if the store does not allow it. Some WebDAV servers take a date only
   * with an upload: they need `content`, which the caller must have found to be the same as the copy.
   */
  setDate(key: string, mtimeMs: number, transfer: Transfer, content?: Content): Promise<boolean>;
  /** Calls `take` for every file below `folder`, by default this camera's. Names below it that begin with a dot are left out. */
  list(take: (file: StoredFile) => unknown, transfer: Transfer, folder?: string): Promise<void>;
  /** The key of one of optocam's own folders in this camera's. Its name gets a leading dot, or `_` where the server denies that. */
  ownFolder(name: string, transfer: Transfer): Promise<string>;
  /** Removes one of optocam's own files, never a photo. A missing one is no error. */
  remove(key: string, transfer: Transfer): Promise<void>;
  /** The names of the folders at the top of the store, except those that begin with a dot. */
  cameras(transfer: Transfer): Promise<string[]>;
  /** Removes the temporary files that this process no longer uses, those of writers that have exited, and expired parts. */
  sweep(isGone: (writer: string) => boolean, transfer: Transfer, options?: SweepOptions): Promise<void>;
  /** Writes, reads back and removes a temporary file, by default a small one. It must not show in the photo folder. */
  probe(transfer: Transfer, size?: number): Promise<void>;
  /** For `doctor`: a probe that may try a refused login again, and finds out what the store lacks. */
  examine(transfer: Transfer, size: number): Promise<StoreWarning[]>;
  close(): void;
}

export interface StoreOptions {
  /** The camera's name, which is its folder in the store. */
  camera: string;
  /** Names this process. Temporary files are `<camera>/<TEMP_FOLDER>/<writer>.<unique>`; it has no dot. */
  writer: string;
  /** `read` leaves no trace, `write` may set up a store on first use, `new` accepts a changed one. */
  access: "read" | "write" | "new";
  /** The real path of the photo folder, which must not be where the photos would land. */
  folder?: string | undefined;
  /** Whether a writer has exited, so that its temporary files can go. */
  isGone?: ((writer: string) => boolean) | undefined;
  /** A few of the photos stored so far. A remote store that has lost its marker must still hold them. */
  recorded?: (() => Promise<Recorded[]>) | undefined;
}

export interface FaultDetails extends FailureDetails {
  /** How long the store asked to be left alone. */
  retryAfterMs?: number | undefined;
  /** One particular photo may have caused it, as with a 500 or a reset connection. */
  maybePhoto?: boolean | undefined;
  /** The store may be out of space, so a partial upload should not stay there. */
  isFull?: boolean | undefined;
  /** Only a person can fix it, so this run need not try again. */
  isLasting?: boolean | undefined;
  /** The connection could not be made, or broke. The server itself has refused nothing. */
  isLinkFault?: boolean | undefined;
  /** The server's own status code. */
  status?: number | undefined;
  /** Some servers answer this way to a file name that they cannot hold. */
  maybeName?: boolean | undefined;
}

/** The store's fault: work pauses, and no photo's retries are used. */
export class StoreFault extends Failure {
  readonly retryAfterMs: number | undefined;
  readonly isLinkFault: boolean;
  readonly maybePhoto: boolean;
  readonly maybeName: boolean;
  readonly isFull: boolean;
  readonly isLasting: boolean;
  readonly status: number | undefined;

  constructor(message: string, details: FaultDetails = {}) {
    super("unreachable", message, details);
    this.retryAfterMs = details.retryAfterMs;
    this.isLinkFault = details.isLinkFault ?? false;
    this.maybePhoto = details.maybePhoto ?? false;
    this.maybeName = details.maybeName ?? false;
    this.isFull = details.isFull ?? false;
    this.isLasting = details.isLasting ?? false;
    this.status = details.status;
  }
}

/** An answer that was broken off, or that came from a proxy or a login page. */
export class NotFromStore extends StoreFault {}

export const NOTHING_LOST = "Nothing is lost; the photos wait in their folder.";

/**
 * The store works but will not take this photo. If the same `code` comes back for photo after photo,
 * the worker blames the store and shows `hint`, which should name the setting to change.
 */
export class PhotoRefused extends Failure {
  /** A limit that the store's owner can raise, as `hint` says. */
  readonly isLimit: boolean;
  /** The photo's name is known to be the cause, however many others are refused too. */
  readonly isCertain: boolean;
  readonly maybeName: boolean;
  readonly status: number | undefined;

  constructor(
    readonly code: string,
    message: string,
    details: FailureDetails & {
      isLimit?: boolean;
      isCertain?: boolean;
      maybeName?: boolean;
      status?: number;
    } = {},
  ) {
    super("failed", message, details);
    this.isLimit = details.isLimit ?? false;
    this.isCertain = details.isCertain ?? false;
    this.maybeName = details.maybeName ?? false;
    this.status = details.status;
  }
}

export const isStoreError = (error: unknown): error is StoreFault | PhotoRefused =>
  error instanceof StoreFault || error instanceof PhotoRefused;

/** The file is there, but must be restored before it can be read. `stat` still describes it. */
export class Archived extends PhotoRefused {
  constructor(key: string) {
    super("archived", `${key} is archived in the store, and cannot be read`, {
      hint: "Restore it first, as with: aws s3api restore-object",
    });
  }
}

/** An old date for test files, which shows whether a store keeps dates. */
export const TEST_DATE_MS = Date.UTC(2001, 0);

/** FAT keeps dates to 2 s, and WebDAV to 1 s. */
export const isSameDate = (stored: number | undefined, mtimeMs: number) =>
  stored !== undefined && Math.abs(stored - mtimeMs) <= 2000;

export function contentOf(bytes: Buffer): Content {
  const digest = (algorithm: string) => createHash(algorithm).update(bytes).digest();
  return {
    size: bytes.length,
    sha256: digest("sha256").toString("hex"),
    digest: async (algorithm) => digest(algorithm),
    async *chunks(from = 0) {
      yield bytes.subarray(from);
    },
  };
}

/** Bytes to send, with no hash. */
export type Body = Pick<Content, "size" | "chunks" | "mtimeMs">;

/** The bytes from `from` up to `to`. */
export const sliceOf = (content: Content, from: number, to: number): Body => ({
  size: to - from,
  async *chunks() {
    let rest = to - from;
    for await (const chunk of rest > 0 ? content.chunks(from) : []) {
      yield chunk.subarray(0, rest);
      rest -= chunk.length;
      if (rest <= 0) return;
    }
  },
});

export const withDate = (content: Content, mtimeMs: number): Content => ({
  size: content.size,
  sha256: content.sha256,
  mtimeMs,
  chunks: (from) => content.chunks(from),
  digest: (algorithm, onChunk) => content.digest(algorithm, onChunk),
});

/** The size and SHA-256 of what the store holds under `key`, by reading it. */
export async function hashStored(store: Pick<Store, "read">, key: string, transfer: Transfer) {
  const hash = createHash("sha256");
  let size = 0;
  const take = (chunk: Buffer) => {
    hash.update(chunk);
    size += chunk.length;
  };
  return (await store.read(key, take, transfer)) ? { size, sha256: hash.digest("hex") } : undefined;
}
