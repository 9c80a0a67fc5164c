import { createHash } from "node:crypto";
import { needsSample } from "./sample.ts";
import type { Photo } from "./scan.ts";

/** A page ends at an inode number that this divides. It is a prime, since some file systems number inodes in steps. */
const USUAL_PAGE = 199;
const LARGEST_PAGE = 500;

/** Cuts a scan into pages at places that depend on the photos there, so a new photo changes only its own page. */
export function* stablePages(photos: Iterable<Photo>): Generator<Photo[]> {
  let page: Photo[] = [];
  for (const photo of photos) {
    if (page.push(photo) < LARGEST_PAGE && photo.ino % USUAL_PAGE !== 0) continue;
    yield page;
    page = [];
  }
  if (page.length > 0) yield page;
}

/** Stands for the paths and fingerprints of a whole page. */
export function digestOf(page: Photo[]): string {
  const numbers = new Float64Array(page.length * 4);
  for (const [at, { size, mtimeMs, ctimeMs, ino }] of page.entries())
    numbers.set([size, mtimeMs, ctimeMs, ino], at * 4);
  const paths = page
    .map((photo) => (needsSample(photo) ? photo.path + photo.fingerprint : photo.path))
    .join("\0");
  return createHash("sha256").update(numbers).update(paths).digest("base64url").slice(0, 22);
}
