import type { PhotoFilter } from "../../photos/filter.ts";
import { type Photo, type ScanOptions, scan } from "../../photos/scan.ts";
import type { Log } from "../settings.ts";

/** Scans a worker's folder, and keeps count of what the latest scan left there. */
export class Scanner {
  found = 0;
  skipped = 0;
  /** Files and subfolders that could not be looked at. */
  unreadable = 0;
  /** The first of those, with the reason. */
  firstUnreadable = "";
  /** Photos that were unfinished, or found no room in the queue. */
  notQueued = 0;
  /** What the last scan that ran to its end could not read. */
  lastUnreadable: { count: number; first: string } | undefined;

  constructor(
    readonly folder: string,
    readonly filter: PhotoFilter,
    private readonly log: Log,
  ) {}

  *photos(onFolder?: ScanOptions["onFolder"]): Iterable<Photo> {
    this.found = this.skipped = this.unreadable = 0;
    const photos = scan(this.folder, {
      filter: this.filter,
      onFolder,
      onSkipped: (path, reason) => {
        this.skipped++;
        this.log("step", "skipped", { path, reason });
      },
      onProblem: (path, reason) => {
        if (this.unreadable++ === 0) this.firstUnreadable = `${path}: ${reason}`;
        this.log("warning", "skipped", { path, reason });
      },
    });
    for (const photo of photos) {
      this.found++;
      yield photo;
    }
    this.lastUnreadable = { count: this.unreadable, first: this.firstUnreadable };
  }
}
