import { randomBytes } from "node:crypto";
import { isGone } from "../../local/camera.ts";
import { heartbeat, LONGEST_BACKOFF_MS } from "../../queue/claim.ts";
import { type Counts, commitEntries, type EntryCommit, type EntryResult } from "../../queue/commit.ts";
import { count, type ErrorCause, observe } from "../../queue/counters.ts";
import type { StreamEntry } from "../../queue/entries.ts";
import { lock, unlock } from "../../queue/locks.ts";
import { list, type Queue } from "../../queue/script.ts";
import type { Pace } from "../pace.ts";
import {
  imageOf,
  type Job,
  type Log,
  type LogLevel,
  type RunTotals,
  redisTime,
  type Upload,
  type WorkerSettings,
} from "./job.ts";

const BACKOFF_FACTOR = 4;
const LARGEST_BATCH = 1000;

/** The entries and locks that one consumer holds, from their claim until their ending is committed. */
export class ClaimedEntries {
  /** Entries that have left the stream through this consumer. */
  removed = 0;
  private readonly jobs = new Map<string, Job>();
  private readonly ended: Job[] = [];
  /** For each image that we lock, its further entries, which wait their turn. */
  private readonly turns = new Map<string, Upload[]>();
  private readonly token: string;
  private counts: Counts = {};
  /** The entries that have no ending yet, by the sizes that they state. */
  readonly load = { count: 0, bytes: 0 };

  constructor(
    private readonly queue: Queue,
    readonly consumer: string,
    private readonly settings: WorkerSettings,
    private readonly tally: RunTotals,
    private readonly log: Log,
  ) {
    this.token = `${randomBytes(8).toString("hex")}:${consumer}`;
  }

  get size(): number {
    return this.jobs.size;
  }

  get endedCount(): number {
    return this.ended.length;
  }

  has(job: Job): boolean {
    return this.jobs.get(job.entry.id) === job && !job.ending;
  }

  unended(): Job[] {
    return [...this.jobs.values()].filter((job) => !job.ending);
  }

  /** Undefined if the entry is already here, having been taken from us and come back. */
  add(entry: StreamEntry, redisNow: number): Job | undefined {
    if (this.jobs.has(entry.id)) return undefined;
    const job = { entry, times: { claimed: redisNow }, clockOffset: redisNow - performance.now(), faults: 0 };
    this.jobs.set(entry.id, job);
    this.weigh(job, 1);
    this.report("step", "claimed", job, { entry_id: entry.id, lane: entry.isFresh ? "fast" : "slow" });
    return job;
  }

  /** Gives the uploads whose locks we now hold. Those that someone else holds are set down. */
  async lock(uploads: Upload[]): Promise<Upload[]> {
    const first = uploads.filter((job) => {
      const waiting = this.turns.get(imageOf(job));
      if (waiting) waiting.push(job);
      else this.turns.set(imageOf(job), []);
      job.hasTurn = !waiting;
      return !waiting;
    });
    const locked = await this.acquire(first);
    for (const job of locked) {
      job.times.locked = redisTime(job);
      this.report("step", "locked", job);
    }
    return locked;
  }

  /** Gives up on entries that another consumer has taken, unless their transfer is `underWay`. */
  async keepFresh(underWay: ReadonlySet<Job>): Promise<void> {
    const locked = this.unended().filter((job) => job.times.locked !== undefined);
    const [lost] = await Promise.all([
      heartbeat(this.queue, { consumer: this.consumer, ids: [...this.jobs.keys()] }),
      this.acquire(locked, underWay),
    ]);
    for (const job of list(lost).flatMap((id) => this.jobs.get(id) ?? [])) {
      if (!underWay.has(job)) this.end(job, { kind: "waiting", reason: "another consumer took it" });
    }
  }

  end(job: Job, ending: EntryResult, cause?: ErrorCause): void {
    if (!this.has(job)) return;
    job.ending = ending;
    this.weigh(job, -1);
    if (cause) this.countError(cause);
    this.tally.progress.photosDone++;
    this.tally.progress.bytesDone += job.photo?.size ?? 0;
    if (ending.kind === "stored" && !ending.forgotten)
      this.report("step", "stored", job, { key: ending.key, sha256: ending.sha256 });
    this.ended.push(job);
  }

  /** Uses up one of the photo's own retries. */
  charge(job: Job, reason: string, cause: ErrorCause, failedAlone = false): void {
    if (!this.has(job)) return;
    const { maxRetries, retryDelayMs } = this.settings;
    const delayMs = Math.min(retryDelayMs * BACKOFF_FACTOR ** job.entry.retries++, LONGEST_BACKOFF_MS);
    const { path, fingerprint } = job.photo ?? job.entry.fields;
    if (job.entry.retries >= maxRetries) this.end(job, { kind: "dead", reason, path, fingerprint }, cause);
    else this.end(job, { kind: "failed", reason, delayMs, failedAlone }, cause);
  }

  countError(cause: ErrorCause): void {
    count(this.counts, `errors_${cause}`);
  }

  takeCounts(): Counts {
    const { counts } = this;
    this.counts = {};
    return counts;
  }

  /**
   * Commits a batch of endings, after `flush` has made its photos durable.
   * Gives the batch, and the uploads whose turn at a lock has come.
   */
  async commit(pace: Pace, flush: () => Promise<void>): Promise<{ batch: Job[]; next: Upload[] }> {
    const batch = this.ended.splice(0, Math.min(pace.batch, LARGEST_BATCH));
    const stored = batch.filter((job) => job.ending?.kind === "stored");
    try {
      if (stored.length > 0) await flush();
    } catch (error) {
      for (const job of stored)
        job.ending = { kind: "waiting", reason: "the store could not make it durable" };
      this.ended.unshift(...batch);
      throw error;
    }
    for (const job of batch) this.measure(job);
    const { consumer, queue, token, settings } = this;
    const items = batch.map(settlementOf);
    const images = batch.filter((job) => job.hasTurn).map(imageOf);
    const sentAt = performance.now();
    const [lost] = await Promise.all([
      commitEntries(queue, {
        consumer,
        items,
        counts: this.takeCounts(),
        notify: settings.notify !== undefined,
      }),
      unlock(queue.redis, images, token),
    ]);
    pace.committed(batch.length, performance.now() - sentAt);
    for (const job of batch) {
      this.jobs.delete(job.entry.id);
      this.announce(job, list(lost).includes(job.entry.id));
    }
    const next = images.flatMap((image) => this.turns.get(image) ?? []).filter((job) => this.has(job));
    for (const image of images) this.turns.delete(image);
    return { batch, next };
  }

  private async acquire<T extends Job>(jobs: T[], underWay?: ReadonlySet<Job>): Promise<T[]> {
    const { queue, token, settings } = this;
    const holders = await lock(queue.redis, jobs.map(imageOf), token, (name) =>
      isGone(settings.camera, name),
    );
    return jobs.filter((job, index) => {
      if (holders[index] && !underWay?.has(job)) {
        this.end(job, { kind: "waiting", reason: `lock:${imageOf(job)} is held by someone else` });
      }
      return this.has(job);
    });
  }

  private weigh({ entry }: Job, sign: 1 | -1): void {
    this.load.count += sign;
    this.load.bytes += sign * Number(/^\d{1,12}$/.exec(entry.fields.size ?? "")?.[0] ?? 0);
  }

  private measure({ ending, photo, startedAt = 0 }: Job): void {
    if (ending?.kind === "dead") count(this.counts, "dead");
    if (ending?.kind !== "stored" || ending.forgotten || !photo) return;
    count(this.counts, ending.written ? "uploaded" : "already_stored");
    if (ending.written) count(this.counts, "bytes", ending.size);
    observe(this.counts, "processing", performance.now() - startedAt);
    observe(this.counts, "latency", Date.now() - photo.ctimeMs);
  }

  private announce(job: Job, isLost: boolean): void {
    const { ending } = job;
    const { tally } = this;
    if (ending?.kind === "stored" && ending.forgotten) {
      this.report("info", "forgotten", job, { key: ending.key });
    } else if (ending?.kind === "stored") {
      const { key, size, written, damaged } = ending;
      tally[written ? "uploaded" : "already_stored"]++;
      tally.bytes += written ? size : 0;
      this.report("info", written ? "uploaded" : "already_stored", job, { key, bytes: size });
      if (!isLost) this.report("step", "acknowledged", job);
      if (damaged && written) {
        tally.damaged++;
        this.report("warning", "damaged", job, { reason: "the file ends early; it was stored as it is" });
      }
    } else if (ending && !isLost) {
      const needsPerson = ending.kind === "failed" || ending.kind === "dead";
      if (needsPerson) tally[ending.kind]++;
      const isRepeat = ending.kind === "waiting" && ending.reason === job.entry.reason;
      this.report(needsPerson ? "warning" : isRepeat ? "step" : "info", ending.kind, job, {
        reason: ending.reason,
      });
    }
    if (ending?.kind !== "waiting" && ending?.kind !== "failed") this.removed++;
    tally.progress.movedAt = performance.now();
  }

  private report(level: LogLevel, event: string, { entry }: Job, fields?: object): void {
    const { consumer, settings } = this;
    if (level === "step" && !settings.trace) return;
    const image_id = entry.fields.image_id || `entry:${entry.id}`;
    this.log(level, event, { image_id, consumer, retry_count: entry.retries, ...fields });
  }
}

function settlementOf({ entry: { id, fields, version, retries }, times, ending }: Job): EntryCommit {
  return {
    id,
    image_id: fields.image_id,
    path: fields.path,
    version,
    retries,
    times,
    result: ending as EntryResult,
  };
}
