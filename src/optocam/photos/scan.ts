import { lstatSync, opendirSync, readdirSync, realpathSync, type Stats, statSync } from "node:fs";
import { basename, extname, join } from "node:path";
import { errorCode, Failure, messageOf } from "../../cli/outcome.ts";

/** A folder that holds this file is a store, and no scan enters it. */
export const STORE_MARKER = ".optocam-store";

const MEDIA =
  /\.(jpe?g|jpe|mpo|png|gif|webp|bmp|tiff?|hei[cf]|hif|avif|jxl|dng|raw|cr[23w]|nef|nrw|arw|orf|rw2|raf|pef|srw|mp4|m4v|mov|3gp|avi|mkv|webm|mpe?g|m2?ts|wmv|h26[45]|mjpe?g)$/i;

const MAY_BE_GONE = { throwIfNoEntry: false };

type Identity = Pick<Stats, "size" | "mtimeMs" | "ctimeMs" | "ino">;

export const isWithin = (folder: string, path: string) =>
  path === folder || path.startsWith(folder === "/" ? folder : `${folder}/`);

/** What follows `folder` in a real path that lies within it. */
export const pathBelow = (folder: string, path: string) => path.slice(folder === "/" ? 1 : folder.length + 1);

export const isMediaName = (name: string) => !name.startsWith(".") && MEDIA.test(name);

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
    this.#fingerprint ??= `${size}:${Math.round(mtimeMs * 1000)}:${ino}:${Math.round(ctimeMs * 1000)}`;
    return this.#fingerprint;
  }

  isStill({ size, mtimeMs, ino, ctimeMs }: Identity): boolean {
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
    throw new Failure(
      "invalid",
      `Cannot read the photo folder ${folder}: ${messageOf(error).split(",")[0]}`,
      {
        hint: "Name the folder after the command, or set OPTOCAM_DIR.",
      },
    );
  }
}

export interface ScanEvents {
  /** Something that may hold a photo could not be looked at. */
  onProblem(path: string, reason: string): void;
  onFolder?: ((path: string, relative: string) => void) | undefined;
}

/** Every image and video below `folder`, holding only the names in one folder. Links are not followed. */
export function* scan(folder: string, events: ScanEvents, below = ""): Generator<Photo> {
  const subfolders: string[] = [];
  try {
    if (below && statSync(join(folder, STORE_MARKER), { throwIfNoEntry: false })) return;
    events.onFolder?.(folder, below);
    const prefix = join(folder, "/");
    for (const name of readdirSync(folder)) {
      if (name.startsWith(".")) continue;
      const stats = lstatSync(prefix + name, MAY_BE_GONE);
      if (stats?.isDirectory()) subfolders.push(name);
      else if (stats?.isFile() && MEDIA.test(name)) yield new Photo(prefix + name, below + name, stats);
      else if (!stats && name.includes("\ufffd") && (MEDIA.test(name) || !extname(name))) {
        events.onProblem(prefix + name, "its name is not UTF-8; rename it");
      }
    }
  } catch (error) {
    if (errorCode(error) !== "ENOENT" || !below) events.onProblem(folder, messageOf(error));
  }
  for (const name of subfolders) yield* scan(join(folder, name), events, `${below}${name}/`);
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
