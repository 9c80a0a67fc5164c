import {
  type Dir,
  type Dirent,
  existsSync,
  lstatSync,
  opendirSync,
  readdirSync,
  realpathSync,
  type Stats,
  statSync,
} from "node:fs";
import { basename, join } from "node:path";
import { errorCode } from "../../core/errno.ts";
import { briefMessageOf, Failure } from "../../core/failure.ts";
import { isPictureOrVideoName, isSidecarName, isSystemFolderName } from "./file-types.ts";
import { NO_FILTER, type PhotoFilter } from "./filter.ts";
import { contentSample } from "./sample.ts";

/** A folder that holds this file is a store, and no scan enters it. */
export const STORE_MARKER = ".optocam-store";

const MAY_BE_GONE = { throwIfNoEntry: false };

type Identity = Pick<Stats, "size" | "mtimeMs" | "ctimeMs" | "ino">;

export const isWithin = (folder: string, path: string) =>
  path === folder || path.startsWith(folder === "/" ? folder : `${folder}/`);

/** What follows `folder` in a real path that lies within it. */
export const pathBelow = (folder: string, path: string) => path.slice(folder === "/" ? 1 : folder.length + 1);

/** A picture, a video or a sidecar. */
export const isMediaName = (name: string) =>
  !name.startsWith(".") && (isPictureOrVideoName(name) || isSidecarName(name));

/** A file as it was when it was looked at. */
export class Photo {
  readonly size: number;
  readonly mtimeMs: number;
  readonly ctimeMs: number;
  readonly ino: number;
  #fingerprint: string | undefined;

  constructor(
    readonly path: string,
    /** The path below the folder. */
    readonly relative: string,
    stats: Identity,
  ) {
    this.size = stats.size;
    this.mtimeMs = stats.mtimeMs;
    this.ctimeMs = stats.ctimeMs;
    this.ino = stats.ino;
  }

  /**
   * Changes whenever the content may have. The part before the last colon survives a chmod.
   * Made on demand, since most photos in a scan never need it.
   */
  get fingerprint(): string {
    const { size, mtimeMs, ino, ctimeMs } = this;
    this.#fingerprint ??= `${size}:${Math.round(mtimeMs * 1000)}:${ino}:${Math.round(ctimeMs * 1000)}${contentSample(this)}`;
    return this.#fingerprint;
  }

  matches({ size, mtimeMs, ino, ctimeMs }: Identity): boolean {
    return size === this.size && mtimeMs === this.mtimeMs && ino === this.ino && ctimeMs === this.ctimeMs;
  }
}

/** The regular file at `path`, if there is one. */
export function photoAt(path: string, relative = basename(path)): Photo | undefined {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats?.isFile() ? new Photo(path, relative, stats) : undefined;
}

/** The real path of a photo folder. */
export function resolveFolder(folder: string): string {
  try {
    const real = realpathSync.native(folder);
    opendirSync(real).closeSync();
    return real;
  } catch (error) {
    throw new Failure("invalid", `Cannot read the photo folder ${folder}: ${briefMessageOf(error)}`, {
      hint: "Name the folder after the command, or set OPTOCAM_DIR.",
    });
  }
}

export interface ScanOptions {
  filter?: PhotoFilter | undefined;
  /** Something that may be or hold a photo could not be looked at. */
  onProblem(path: string, reason: string): void;
  /** A file or a whole subfolder is left where it is. Names that begin with a dot are not reported. */
  onSkipped?: ((path: string, reason: string) => void) | undefined;
  onFolder?: ((path: string, relative: string) => void) | undefined;
}

const EXCLUDED = "it matches --exclude";
const OTHER_TYPE = "it is no picture, video or sidecar; --include sends it";

const isWantedType = (filter: PhotoFilter, name: string, relative: string) =>
  isMediaName(name) || filter.includes(relative);

/** Whether a scan takes a regular file of this name. */
export const isWanted = (filter: PhotoFilter, name: string, relative: string) =>
  isWantedType(filter, name, relative) && !filter.excludes(relative);

function reasonToSkip(stats: Stats, filter: PhotoFilter, name: string, relative: string): string | undefined {
  if (filter.excludes(stats.isDirectory() ? `${relative}/` : relative)) return EXCLUDED;
  if (stats.isFile()) return isWantedType(filter, name, relative) ? undefined : OTHER_TYPE;
  if (stats.isSymbolicLink()) return "it is a link; sync or enqueue what it points to";
  if (!stats.isDirectory()) return "it is not a regular file";
  return isSystemFolderName(name) ? "it holds a system's thumbnails, snapshots or deleted files" : undefined;
}

export const CANNOT_READ = "cannot read it";

export const UNREADABLE_HINT =
  "Let this user read it, or check the card with fsck. To give a file up, name it in --exclude.";

export function cannotRead(error: unknown): string {
  // Linux's EUCLEAN and EBADMSG, for a bad inode and a bad checksum, which Node has no words for.
  const isDamage = [-117, -74].includes((error as NodeJS.ErrnoException).errno ?? 0);
  return `${CANNOT_READ}: ${isDamage ? "the file system is damaged there" : briefMessageOf(error)}`;
}

function* namesOneByOne(folder: string, onError: (error: unknown) => void): Generator<string> {
  let listing: Dir | undefined;
  try {
    listing = opendirSync(folder, { bufferSize: 1 });
    for (let entry = listing.readSync(); entry; entry = listing.readSync()) yield entry.name;
  } catch (error) {
    onError(error);
  } finally {
    listing?.closeSync();
  }
}

/** The size of a folder of some 30,000 names. Reading all names at once is quicker, but takes 100 bytes for each. */
const LARGE_FOLDER_BYTES = 1024 ** 2;

function namesIn(folder: string, onError: (error: unknown) => void): Iterable<string> {
  try {
    return statSync(folder).size < LARGE_FOLDER_BYTES ? readdirSync(folder) : namesOneByOne(folder, onError);
  } catch (error) {
    onError(error);
    // A damaged folder still lists the names that come before the damage, if they are asked for one by one.
    return namesOneByOne(folder, () => {});
  }
}

/** Of names that were listed and then not found, those that are listed still, and so were not just deleted. */
function stillListed(folder: string, names: Set<string>): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).filter(
      ({ name }) => names.has(name) && !lstatSync(join(folder, name), MAY_BE_GONE),
    );
  } catch {
    // The folder has gone too, or the next scan reports it.
    return [];
  }
}

/**
 * Every picture, video and sidecar below `folder`, holding at most the names in one folder. Links are not
 * followed. A failure belongs to one name, and the scan goes on.
 */
export function* scan(folder: string, options: ScanOptions, below = ""): Generator<Photo> {
  const { filter = NO_FILTER, onProblem, onSkipped } = options;
  const prefix = join(folder, "/");
  if (below && existsSync(prefix + STORE_MARKER)) return onSkipped?.(folder, "it is a store");
  options.onFolder?.(folder, below);
  const names = namesIn(folder, (error) => {
    if (errorCode(error) !== "ENOENT" || !below) onProblem(folder, cannotRead(error));
  });
  const failed = (name: string, reason: string) =>
    filter.excludes(`${below}${name}/`)
      ? onSkipped?.(prefix + name, EXCLUDED)
      : onProblem(prefix + name, reason);
  const subfolders: string[] = [];
  const notFound = new Set<string>();
  for (const name of names) {
    if (name.startsWith(".")) continue;
    let stats: Stats | undefined;
    try {
      stats = lstatSync(prefix + name, MAY_BE_GONE);
      if (!stats) notFound.add(name);
    } catch (error) {
      failed(name, cannotRead(error));
    }
    if (!stats) continue;
    const reason = reasonToSkip(stats, filter, name, below + name);
    if (reason) onSkipped?.(prefix + name, reason);
    else if (stats.isDirectory()) subfolders.push(name);
    else yield new Photo(prefix + name, below + name, stats);
  }
  for (const entry of notFound.size > 0 ? stillListed(folder, notFound) : []) {
    const { name } = entry;
    if (entry.isFile() && !isWantedType(filter, name, below + name)) onSkipped?.(prefix + name, OTHER_TYPE);
    else if (name.includes("\ufffd")) failed(name, "its name is not UTF-8; rename it");
    else failed(name, `${CANNOT_READ}: its folder lists it, but it cannot be found`);
  }
  for (const name of subfolders) yield* scan(prefix + name, options, `${below}${name}/`);
}

export function* inPages<T>(items: Iterable<T>, size: number): Generator<T[]> {
  let page: T[] = [];
  for (const item of items) {
    if (page.push(item) < size) continue;
    yield page;
    page = [];
  }
  if (page.length > 0) yield page;
}
