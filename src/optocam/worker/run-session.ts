// Everything around a session: opening Redis and the store, and leaving both tidy.

import { withSmallHeap } from "../../cli/heap.ts";
import { isGone, newWriter } from "../local/camera.ts";
import { Readiness } from "../photos/finished.ts";
import { objects } from "../queue/catalog.ts";
import { LONGEST_BACKOFF_MS } from "../queue/claim.ts";
import { type Counts, registerWorker, unregisterWorker } from "../queue/commit.ts";
import { registerCamera } from "../queue/fleet.ts";
import { RedisFault } from "../queue/redis/connection.ts";
import type { Queue } from "../queue/script.ts";
import { StallGuard } from "../stores/stall.ts";
import { type Recorded, type Store, StoreFault, type StoreOptions } from "../stores/store.ts";
import { feed } from "./intake/feeder.ts";
import type { Scanner } from "./intake/scanner.ts";
import type { Job, Log, RunTotals, WorkerSettings } from "./jobs/job.ts";
import { WorkerSession } from "./session.ts";
import { throttle } from "./transfer/throttle.ts";

export interface WorkerContext {
  settings: WorkerSettings;
  tally: RunTotals;
  scanner: Scanner;
  log: Log;
  connect(): Promise<Queue>;
  openStore(writer: string, recorded?: StoreOptions["recorded"]): Promise<Store>;
  /** Errors met while Redis was away, to be counted once it is back. */
  owed: Counts;
}

const farewell = (queue: Queue, consumer: string, counts: Counts, fault: unknown) =>
  fault instanceof StoreFault
    ? unregisterWorker(queue, {
        consumer,
        counts: { ...counts, errors_store: (counts.errors_store ?? 0) + 1 },
        storeError: fault.message,
        pauseMs: fault.retryAfterMs ? Math.ceil(Math.min(fault.retryAfterMs, LONGEST_BACKOFF_MS)) : undefined,
        storeWorks: false,
      })
    : unregisterWorker(queue, { consumer, counts, storeWorks: fault === undefined });

/** How many stored photos are looked for in a store that has no marker. */
const SAMPLE = 9;

async function someRecorded(queue: Queue): Promise<Recorded[]> {
  const sample: Recorded[] = [];
  for await (const page of objects(queue)) {
    for (const { id, size, sha256, replaced, forgotten } of page) {
      if (!replaced && !forgotten && sample.push({ key: id, size, sha256 }) === SAMPLE) return sample;
    }
  }
  return sample;
}

/** Caching and notifying, loaded only when an option or an entry asks for them. */
function extras(queue: Queue, { settings, log }: WorkerContext) {
  let last: Promise<void> = Promise.resolve();
  return (batch: Job[] | "start"): Promise<void> => {
    const jobs = batch === "start" ? [] : batch;
    const { notify, cache } = settings;
    const toCache = jobs.filter(
      (job) => job.ending?.kind === "stored" && (cache.ttlMs || job.entry.fields.cache_ms),
    );
    const mayHaveDead = batch === "start" || jobs.some((job) => job.ending?.kind === "dead");
    if (toCache.length === 0 && !(notify && mayHaveDead)) return Promise.resolve();
    last = last.then(async () => {
      if (notify && mayHaveDead)
        await (await import("./after-commit/notify.ts")).announceDead(queue, notify, settings.camera, log);
      if (toCache.length > 0)
        await (await import("./after-commit/previews.ts")).cachePreviews(queue, toCache, cache, log);
    });
    return last;
  };
}

/** Runs one session, which `begin` feeds. Gives what is left in the queue. */
export async function runSession(
  place: WorkerContext,
  isEndless: boolean,
  begin: (session: WorkerSession) => void,
) {
  const { settings, tally, log } = place;
  const { camera, folder } = settings;
  const writer = newWriter(camera);
  const consumer = `${settings.consumer}-${writer}`;
  const readiness = new Readiness(folder, settings.settleMs);
  let joined: Queue;
  const opening = place.openStore(writer, () => someRecorded(joined));
  opening.catch(() => {});
  const base = await place.connect().catch((error) => {
    opening.then((store) => store.close()).catch(() => {});
    throw error;
  });
  try {
    const queue = await registerCamera(base, camera);
    const store = await opening.catch(async (fault) => {
      if (!(fault instanceof StoreFault)) throw fault;
      // The photos still go in line, where `status` and the metrics show them waiting.
      tally.queued += (
        await feed(place.scanner.photos(), { ...settings, queue, readiness, log, isWholeFolder: true })
      ).queued;
      await farewell(queue, consumer, {}, fault);
      throw fault;
    });
    queue.storeId = store.id;
    joined = queue;
    const guard = new StallGuard(store.label);
    const throttled = settings.bytesPerSecond
      ? await throttle(settings.bytesPerSecond)
      : <T>(content: T) => content;
    const afterCommit = extras(queue, place);
    const greeting = { consumer, storeId: store.id, store: store.label, cacheMs: settings.cache.ttlMs };
    const parts = { settings, queue, store, guard, consumer, readiness, tally, log, isEndless };
    const session = new WorkerSession({ ...parts, throttled, afterCommit });
    // The answer is back before the first claim and lock are.
    session.start(registerWorker(queue, greeting).then(({ pauseMs }) => session.transfers.pauseFor(pauseMs)));
    log("info", "started", { consumer, redis: queue.redis.label, stream: queue.stream, store: store.label });
    const sweep = () => guard.run((transfer) => store.sweep((name) => isGone(camera, name), transfer));

    let fault: unknown;
    try {
      begin(session);
      // A disk that is full or keeps dropping out lets no run reach its closing sweep.
      if (!isEndless && store.directory) session.start(sweep());
      if (isEndless) session.repeat(60_000, () => Promise.all([afterCommit("start"), sweepIfDue()]));
      // A worker's time goes to system calls. Optimising gains a tenth at 30,000 photos, for 10 MB more.
      await withSmallHeap(() => session.run(), { mayOptimise: false });
      await Promise.all([isEndless || afterCommit("start"), sweepIfDue()]);
    } catch (error) {
      fault = error;
    }
    // A killed upload leaves work behind too, so a remote store is swept only after it has had some.
    async function sweepIfDue() {
      if (!store.directory && !session.transfers.hasUsedStore) return;
      session.transfers.hasUsedStore = false;
      await sweep();
    }
    if (fault instanceof RedisFault) throw fault;
    const counts = { ...session.holdings.takeCounts(), ...place.owed };
    const left = await farewell(queue, consumer, counts, fault);
    place.owed = {};
    if (fault) throw fault;
    return { ...left, redis: queue.redis.label, store: store.label };
  } finally {
    base.redis.close();
    opening.then((store) => store.close()).catch(() => {});
  }
}
