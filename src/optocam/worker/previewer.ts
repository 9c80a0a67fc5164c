import { LRUCache } from "lru-cache";
import type { Readiness } from "../photos/finished.ts";
import { MissingPrograms, makePreview, NoPreview } from "../photos/make-preview.ts";
import { Unreadable } from "../photos/reading.ts";
import { photoAt } from "../photos/scan.ts";
import type { StreamEntry } from "../queue/entries.ts";
import { listUnpreviewed, publishPreview } from "../queue/previews.ts";
import { RedisFault } from "../queue/redis/connection.ts";
import { list, type Queue } from "../queue/script.ts";
import { validateEntry } from "./jobs/validate-entry.ts";
import type { Log, WorkerSettings } from "./settings.ts";

/** How many fresh photos get their previews before they are claimed. */
const AHEAD = 32;
const DEFAULT_TTL_MS = 24 * 3600_000;

interface Parts {
  queue: Queue;
  settings: WorkerSettings;
  readiness: Readiness;
  log: Log;
}

/** Sends previews one at a time, newest first. A photo that gets none is stored all the same. */
export class Previewer {
  /** Oldest first. */
  private readonly waiting: StreamEntry[] = [];
  /** The IDs of entries that have had their turn, or wait for it. */
  private readonly seen = new LRUCache<string, true>({ max: 4096 });
  private last: Promise<void> = Promise.resolve();
  /** A preview of this date found the cache full of newer ones, so older ones are not made. */
  private tooOld = Number.NEGATIVE_INFINITY;
  private hasPrograms = true;

  constructor(private readonly parts: Parts) {}

  /** Sends the previews of these claimed entries, and of the newest that still wait in the stream. */
  async send(entryIds: string[], signal: AbortSignal): Promise<void> {
    if (!this.hasPrograms || signal.aborted) return;
    for (const entry of list(await listUnpreviewed(this.parts.queue, { entryIds, count: AHEAD }))) {
      if (this.seen.has(entry.id)) continue;
      this.seen.set(entry.id, true);
      this.waiting.push(entry);
      // Each turn takes whatever is newest by then.
      this.last = this.last.then(() => this.sendNewest(signal));
    }
    this.waiting.sort((a, b) => a.takenAt - b.takenAt);
    await this.last;
  }

  private async sendNewest(signal: AbortSignal): Promise<void> {
    const { queue, settings, readiness, log } = this.parts;
    const entry = this.waiting.pop();
    if (!entry || !this.hasPrograms || signal.aborted || entry.takenAt < this.tooOld) return;
    const { version, takenAt, fields } = entry;
    try {
      const valid = validateEntry(entry, settings, readiness);
      // It may be ready when it is claimed again.
      if ("kind" in valid) return void this.seen.delete(entry.id);
      const { imageId, photo } = valid;
      const jpeg = await makePreview(photo.path, signal);
      if (photoAt(photo.path)?.fingerprint !== (fields.fingerprint ?? photo.fingerprint)) return;
      const { ttlMs, budgetBytes } = settings.cache;
      const item = { ttlMs: ttlMs || DEFAULT_TTL_MS, budgetBytes, size: jpeg.length, takenAt };
      const result = await publishPreview(queue, { imageId, version, name: photo.relative, item }, jpeg);
      if (result === "no-room") this.tooOld = takenAt;
      if (result === "published") log("step", "previewed", { image_id: imageId, bytes: jpeg.length });
      else log("step", "no_preview", { image_id: imageId, reason: result });
    } catch (error) {
      if (!(RedisFault.isRefusal(error) || error instanceof NoPreview || error instanceof Unreadable))
        throw error;
      if (error instanceof MissingPrograms) this.hasPrograms = false;
      const about = { image_id: fields.image_id, reason: error.message };
      log(this.hasPrograms ? "step" : "warning", "no_preview", about);
    }
  }
}
