import type { Queue } from "../../queue/script.ts";
import type { FinishedJob } from "../jobs/job.ts";
import type { Log, WorkerSettings } from "../settings.ts";

/** Caches stored photos and posts dead letters, one at a time. Each is loaded only if it is asked for. */
export class AfterCommit {
  private last: Promise<void> = Promise.resolve();

  constructor(
    private readonly queue: Queue,
    private readonly settings: WorkerSettings,
    private readonly log: Log,
  ) {}

  async handle(batch: FinishedJob[]): Promise<void> {
    const { cache, previews } = this.settings;
    // Previews take the place of whole photos, except those that somebody asks for.
    const cachesAll = cache.ttlMs > 0 && !previews;
    const toCache = batch.flatMap(({ entry, state }) =>
      state.result.kind === "stored" && "photo" in entry && (cachesAll || entry.fields.cache_ms) ? entry : [],
    );
    if (batch.some(({ state }) => state.result.kind === "dead")) await this.postDeadLetters();
    if (toCache.length === 0) return;
    await this.inTurn(async () =>
      (await import("./cache-photos.ts")).cachePhotos(this.queue, toCache, cache, this.log),
    );
  }

  /** Also posts those that an earlier run could not. */
  async postDeadLetters(): Promise<void> {
    const { notify, camera } = this.settings;
    if (!notify) return;
    await this.inTurn(async () =>
      (await import("./post-dead-letters.ts")).postDeadLetters(this.queue, notify, camera, this.log),
    );
  }

  private inTurn(step: () => Promise<void>): Promise<void> {
    this.last = this.last.then(step);
    return this.last;
  }
}
