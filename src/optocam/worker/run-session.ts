// Everything around a session: opening Redis and the store, and leaving both tidy.
import { isGone, newWriter } from "../local/camera.ts";
import { PIECE_RECORDS } from "../manifest/due.ts";
import { ManifestKeeper } from "../manifest/keeper.ts";
import { Readiness } from "../photos/finished.ts";
import { reportCamera } from "../queue/camera-report.ts";
import { objects } from "../queue/catalog.ts";
import { LONGEST_BACKOFF_MS, queueLength } from "../queue/claim.ts";
import { registerWorker, unregisterWorker } from "../queue/commit.ts";
import { registerCamera } from "../queue/fleet.ts";
import { RedisFault } from "../queue/redis/connection.ts";
import type { Queue } from "../queue/script.ts";
import { FADE_MS, isOutage, StallGuard, Stopped } from "../stores/stall.ts";
import {
  type Recorded,
  type Store,
  StoreFault,
  type StoreOptions,
  type SweepOptions,
} from "../stores/store.ts";
import { AfterCommit } from "./after-commit/index.ts";
import { reportOf } from "./camera-report.ts";
import { feed } from "./intake/feeder.ts";
import type { Scanner } from "./intake/scanner.ts";
import { rememberedWindow } from "./link-memory.ts";
import type { Notifier } from "./notify/notifier.ts";
import { WorkerSession } from "./session.ts";
import type { Log, WorkerSettings } from "./settings.ts";
import type { RunTotals } from "./totals.ts";
import { throttle } from "./transfer/throttle.ts";
import { logStoreError, updateManifest } from "./update-manifest.ts";

/** How many stored photos are looked for in a store that has no marker. */
const SAMPLE = 9;
const TIDY_EVERY_MS = 60_000;
const NOTIFIER_EVERY_MS = 1000;

/** What lasts from one session of a run to the next. */
export interface WorkerContext {
  settings: WorkerSettings;
  totals: RunTotals;
  scanner: Scanner;
  log: Log;
  /** Set with `--notify` or `--ping`. */
  notifier: Notifier | undefined;
  connect(): Promise<Queue>;
  openStore(writer: string, recorded?: StoreOptions["recorded"]): Promise<Store>;
  /** Wraps a session's main loop, by which time all the code that it needs is loaded. */
  aroundLoop(loop: () => Promise<void>): Promise<void>;
}

interface SessionOptions {
  isEndless: boolean;
  waitsForLink?: boolean;
  /** Aborts if a sync is to end early. */
  stop?: AbortSignal;
  /** Starts whatever feeds the session. */
  begin(session: WorkerSession): void;
}

/** Runs one session. Gives what is left in the queue. */
export async function runSession(context: WorkerContext, options: SessionOptions) {
  const { settings } = context;
  const writer = newWriter(settings.camera);
  const consumer = `${settings.consumer}-${writer}`;
  let queue: Queue;
  let base: Queue | undefined;
  // The store opens while Redis connects. Its failure is dealt with below.
  const opening = context.openStore(writer, () => sampleOfStored(queue));
  opening.catch(() => {});
  try {
    base = await context.connect();
    queue = await registerCamera(base, settings.camera);
    let store: Store;
    try {
      store = await opening.catch(async (fault) => {
        if (fault instanceof StoreFault) await queueFolder(context, queue);
        throw fault;
      });
      queue.storeId = store.id;
      await drain(context, { queue, store, consumer }, options);
    } catch (fault) {
      if (!(fault instanceof RedisFault)) await unregister(context, queue, consumer, fault);
      throw fault;
    }
    return { ...(await unregister(context, queue, consumer)), redis: queue.redis.label, store: store.label };
  } finally {
    base?.redis.close();
    opening.then((store) => store.close()).catch(() => {});
  }
}

async function drain(
  context: WorkerContext,
  { queue, store, consumer }: { queue: Queue; store: Store; consumer: string },
  { isEndless, waitsForLink = false, stop, begin }: SessionOptions,
): Promise<void> {
  const { settings, totals, scanner, notifier, log } = context;
  const { camera, bytesPerSecond } = settings;
  const guard = new StallGuard(store.label, { fadeMs: store.directory ? 0 : FADE_MS });
  const afterCommit = new AfterCommit(queue, settings, log);
  const manifest = new ManifestKeeper({
    queue,
    store,
    guard,
    camera,
    photoFolder: settings.folder,
    countOnCard: () => scanner.found,
  });
  const readiness = new Readiness(settings.folder, settings.settleMs);
  const previewer = settings.previews
    ? new (await import("./previewer.ts")).Previewer({ queue, settings, readiness, log })
    : undefined;
  const session: WorkerSession = new WorkerSession({
    manifest,
    ...{ settings, queue, store, guard, consumer, totals, log, isEndless, waitsForLink },
    readiness,
    sendPreviews: previewer?.send.bind(previewer),
    storeWindow: rememberedWindow(store.id, bytesPerSecond),
    throttled: bytesPerSecond ? await throttle(bytesPerSecond) : (content) => content,
    afterCommit(batch) {
      notifier?.noteCommitted(batch);
      const stored = batch.filter(({ state }) => state.result.kind === "stored").length;
      // The closing update writes the piece after a stop, or if its records would hold heartbeats up on a narrow link.
      const mayWrite = !session.signal.aborted && session.redisWindow.size >= PIECE_RECORDS;
      if (manifest.noteStored(stored) && mayWrite)
        tasks.add(logStoreError(log, session.signal, manifest.writeFullPiece()), "manifest");
      return afterCommit.handle(batch);
    },
  });
  const { tasks, transfers } = session;
  const worker = { consumer, storeId: store.id, store: store.label, cacheMs: settings.cache.ttlMs };
  const registering = registerWorker(queue, worker).then(({ pauseMs, backlog }) => {
    transfers.backoff.pauseFor(pauseMs);
    if (backlog > 0) session.checkStore();
  });
  // Only the answer tells whether a remote store has to be looked for, so claims wait for it.
  tasks.add(registering, store.directory ? undefined : "store check");
  log("info", "started", { consumer, redis: queue.redis.label, stream: queue.stream, store: store.label });

  const sweep = (options?: SweepOptions) =>
    guard.run((transfer) => store.sweep((name) => isGone(camera, name), transfer, options));
  const isCaughtUp = async () => session.intake.hasQueuedFolder && (await queueLength(queue)) === 0;
  let sweptAfter = 0;
  // A killed upload leaves an entry to send as well as a temporary file, so an idle run spares a remote store.
  async function sweepIfUsed(writingManifest: Promise<void>) {
    const wasUsed = transfers.started > sweptAfter;
    sweptAfter = transfers.started;
    const dropParts = wasUsed && (await isCaughtUp());
    // A directory's sweep also removes the folder of temporary files, which the manifest needs.
    if (store.directory) await writingManifest;
    if (wasUsed || store.directory) await sweep({ dropParts });
  }
  const ending = stop ?? session.signal;
  async function tidy({ postsDeadLetters }: { postsDeadLetters: boolean }) {
    const writing = updateManifest({ manifest, guard, log }, ending);
    // A manifest that holds up a stop is aborted, and the sweep with it. The next run sweeps again.
    const sweeping = sweepIfUsed(writing).catch(async (error) => {
      // A failure closes the store and Redis, so the manifest finishes first.
      await writing;
      if (!(error instanceof Stopped || (ending.aborted && error instanceof StoreFault))) throw error;
    });
    await Promise.all([writing, sweeping, postsDeadLetters && afterCommit.postDeadLetters()]);
  }

  /** A store that fails some photos may do so in every run, and the manifest must still name the others. */
  async function recordBeforeFailing(fault: unknown): Promise<never> {
    const isAnswering = fault instanceof StoreFault && !isOutage(fault) && !fault.isLasting;
    // The fault itself is reported, so a second one is no cause for a warning.
    const logQuietly: Log = (_, ...rest) => log("info", ...rest);
    if (isAnswering) await updateManifest({ manifest, guard, log: logQuietly }, ending);
    throw fault;
  }

  begin(session);
  if (isEndless) session.repeat(TIDY_EVERY_MS, () => reportCamera(queue, { report: reportOf(scanner) }));
  if (isEndless && notifier) session.repeat(NOTIFIER_EVERY_MS, () => notifier.noteSession(isCaughtUp));
  if (isEndless) session.repeat(TIDY_EVERY_MS, () => tidy({ postsDeadLetters: true }));
  // A disk that is full or keeps dropping out lets no run reach its closing sweep.
  else if (store.directory) tasks.add(sweep());
  await context.aroundLoop(() =>
    session.run().then(() => tidy({ postsDeadLetters: !isEndless }), recordBeforeFailing),
  );
}

/** With the store away, the photos are still queued, so that `status` and the metrics show them waiting. */
async function queueFolder({ settings, scanner, totals, log }: WorkerContext, queue: Queue): Promise<void> {
  const { unfinished, heldBack } = await feed(scanner.photos(), {
    ...{ ...settings, queue, log, isWholeFolder: true },
    readiness: new Readiness(settings.folder, settings.settleMs),
    onInQueue: (photo, isNew) => totals.photoQueued(photo.size, isNew),
  });
  scanner.notQueued = unfinished + heldBack;
}

function unregister({ totals, scanner }: WorkerContext, queue: Queue, consumer: string, fault?: unknown) {
  const report = reportOf(scanner);
  if (!(fault instanceof StoreFault))
    return unregisterWorker(queue, { consumer, report, counts: totals.takeIncrements(), storeWorks: !fault });
  totals.errorMet("store");
  return unregisterWorker(queue, {
    consumer,
    report,
    counts: totals.takeIncrements(),
    storeError: fault.message,
    pauseMs: fault.retryAfterMs ? Math.ceil(Math.min(fault.retryAfterMs, LONGEST_BACKOFF_MS)) : undefined,
    storeWorks: false,
  });
}

async function sampleOfStored(queue: Queue): Promise<Recorded[]> {
  const sample: Recorded[] = [];
  for await (const page of objects(queue)) {
    for (const { id, size, sha256, replaced, forgotten } of page) {
      if (!replaced && !forgotten && sample.push({ key: id, size, sha256 }) === SAMPLE) return sample;
    }
  }
  return sample;
}
