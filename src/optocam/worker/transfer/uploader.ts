import { readPhoto } from "../../photos/reading.ts";
import type { Photo } from "../../photos/scan.ts";
import type { EntryResult } from "../../queue/commit.ts";
import type { Queue } from "../../queue/script.ts";
import type { StallGuard } from "../../stores/stall.ts";
import type { Content, Store, Transfer } from "../../stores/store.ts";
import type { ValidEntry } from "../jobs/job.ts";
import type { WorkerSettings } from "../settings.ts";
import type { RunTotals } from "../totals.ts";
import type { Window } from "../window.ts";
import type { Attempt } from "./cut-offs.ts";
import { storePhoto } from "./store-photo.ts";

/** How long a file that was slow to send keeps the link to itself while the store checks and names it. */
const NAMING_MS = 1000;
/** A photo that the store has already says nothing of the link, but a long run of them should not go one by one. */
const UNSENT_IN_ROW = 8;

export interface UploaderParts {
  settings: WorkerSettings;
  queue: Queue;
  store: Store;
  guard: StallGuard;
  storeWindow: Window;
  totals: RunTotals;
  throttled(content: Content): Content;
}

/** Reads a photo and stores it, and tells the store's window how long that took. */
export class Uploader {
  /** Each gives up on a photo that is being read. */
  private readonly reading = new Set<(reason: Error) => void>();
  private abortedBy: Error | undefined;
  private unsentInRow = 0;

  constructor(private readonly parts: UploaderParts) {}

  /** Ends the uploads under way with `reason`, even those that are still reading: a frozen mount may hold every thread. */
  abort(reason: Error): void {
    this.abortedBy = reason;
    for (const giveUp of this.reading) giveUp(reason);
    this.parts.guard.abort(reason);
  }

  /** Keeps `attempt` up to date. `onLinkFree` is called if another upload may start before this one has ended. */
  async upload(entry: ValidEntry, attempt: Attempt, onLinkFree: () => void): Promise<EntryResult> {
    const { settings, queue, store, guard, storeWindow, totals, throttled } = this.parts;
    const { path, fingerprint, relative, size } = entry.photo;
    const confirm = storeWindow.begin();
    let isConfirmed = false;
    let naming: NodeJS.Timeout | undefined;
    const confirmOnce = () => {
      if (isConfirmed) return;
      isConfirmed = true;
      const wasSent = attempt.sentBytes > 0;
      this.unsentInRow = wasSent ? 0 : this.unsentInRow + 1;
      if (wasSent || this.unsentInRow > UNSENT_IN_ROW) confirm(size - (attempt.resumedAt ?? 0));
    };
    const onSent = () => {
      confirmOnce();
      // In a deep buffer, the requests that name this file would wait behind the whole of the next.
      if (size > 2 * storeWindow.size) naming ??= setTimeout(onLinkFree, NAMING_MS);
      else onLinkFree();
    };
    const onResume = (offset: number) => {
      attempt.resumedAt = offset;
    };
    const onProgress = (bytes: number) => {
      attempt.sentBytes += bytes;
      totals.bytesSent(bytes);
    };

    const content = await this.read(entry.photo);
    const wanted = `${settings.camera.name}/${relative}`;
    const put = (transfer: Transfer) =>
      storePhoto({ queue, store, entry }, wanted, throttled(content), { ...transfer, onSent, onResume });
    const placed = await guard.run(put, onProgress).finally(() => {
      clearTimeout(naming);
      totals.transferEnded(attempt.sentBytes);
    });
    content.recycle();
    confirmOnce();
    return {
      kind: "stored",
      ...placed,
      sha256: content.sha256,
      size,
      path,
      fingerprint,
      damaged: content.isDamaged,
    };
  }

  private read(photo: Photo): ReturnType<typeof readPhoto> {
    return new Promise((resolve, reject) => {
      const forget = () => this.reading.delete(reject);
      this.reading.add(reject);
      const reading = readPhoto(photo, () => {
        if (this.abortedBy) throw this.abortedBy;
      });
      reading.then(forget, forget);
      reading.then(resolve, reject);
    });
  }
}
