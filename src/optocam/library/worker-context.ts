import { Failure } from "../../core/failure.ts";
import { isSwitchedOn, settingsOf } from "../../core/settings.ts";
import { isGone, thisCamera } from "../local/camera.ts";
import { noteFolder } from "../local/folders.ts";
import { loadFilter } from "../photos/filter.ts";
import { resolveFolder } from "../photos/scan.ts";
import { openStore } from "../stores/open.ts";
import { Scanner } from "../worker/intake/scanner.ts";
import type { WorkerContext } from "../worker/run-session.ts";
import { RunTotals } from "../worker/totals.ts";
import { connectQueue } from "./connect-queue.ts";
import { DEFAULTS } from "./defaults.ts";
import { commonSettings, storeOf } from "./options.ts";
import type { WorkerOptions } from "./types.ts";

/** For the commands, which own their process and may tune it. */
export interface CommandHooks {
  /** The options are valid, and the worker is about to start. */
  onStart?(context: WorkerContext): unknown;
  aroundLoop?: WorkerContext["aroundLoop"];
  /** False while something outside the worker is wrong, such as fetching. */
  mayPing?: (() => boolean) | undefined;
}

let isWorkerRunning = false;

/**
 * Runs `run` with a worker's context. A process has one worker at a time, since it takes the consumer names
 * that it used before for dead ones, and takes over their work.
 */
export async function withWorkerContext<T>(
  options: WorkerOptions,
  hooks: CommandHooks,
  run: (context: WorkerContext) => Promise<T>,
): Promise<T> {
  if (isWorkerRunning)
    throw new Failure("busy", "This program is already syncing.", { hint: "Let that call finish." });
  isWorkerRunning = true;
  try {
    const context = await createContext(options, hooks);
    await hooks.onStart?.(context);
    return await run(context);
  } finally {
    isWorkerRunning = false;
  }
}

function webAddress(flag: string, text: string | undefined): URL | undefined {
  if (text === undefined) return undefined;
  if (URL.canParse(text) && /^https?:/i.test(text)) return new URL(text);
  throw new Failure("invalid", `${flag} is not an http:// or https:// address.`, {
    hint: "Give the whole URL.",
  });
}

async function createContext(options: WorkerOptions, hooks: CommandHooks): Promise<WorkerContext> {
  const common = commonSettings(options);
  const { maxBacklog, settleMs, log } = common;
  const to = storeOf(options);
  const notify = webAddress("--notify", options.notify);
  const ping = webAddress("--ping", options.ping);
  const folder = resolveFolder(common.folder);
  const camera = await thisCamera(common.camera);
  noteFolder(folder);
  let access: "new" | "write" = options.newStore ? "new" : "write";
  const scanner = new Scanner(folder, await loadFilter(common), log);
  const warnAfterMs = options.warnAfter ?? DEFAULTS.warnAfter;
  const notifier =
    (notify || ping) &&
    new (await import("../worker/notify/notifier.ts")).Notifier({
      notify,
      ping,
      mayPing: hooks.mayPing,
      warnAfterMs,
      camera,
      scanner,
      log,
    });
  return {
    settings: {
      ...{ camera, folder, notify, maxBacklog, settleMs },
      consumer: options.consumer ?? DEFAULTS.consumer,
      lane: options.lane,
      concurrency: options.concurrency ?? DEFAULTS.concurrency,
      bytesPerSecond: options.bwlimit || undefined,
      maxRetries: options.maxRetries ?? DEFAULTS.maxRetries,
      retryDelayMs: Math.round(options.retryDelay ?? DEFAULTS.retryDelay),
      minIdleMs: options.minIdle ?? DEFAULTS.minIdle,
      cache: {
        ttlMs: Math.round(options.cacheTtl ?? 0),
        budgetBytes: options.cacheSize ?? DEFAULTS.cacheSize,
      },
      previews: options.previews ?? isSwitchedOn("OPTOCAM_PREVIEWS", settingsOf("optocam")),
      trace: Boolean(options.trace),
    },
    totals: new RunTotals(),
    scanner,
    notifier,
    log,
    aroundLoop: hooks.aroundLoop ?? ((loop) => loop()),
    connect: () => connectQueue(common, true, (reason) => log("info", "notice", { reason })),
    async openStore(writer, recorded) {
      const store = await openStore(to, {
        ...{ camera: camera.name, writer, access, folder, recorded },
        isGone: (name) => isGone(camera, name),
      });
      // A disk that is unmounted later in the run is not a new store.
      access = "write";
      return store;
    },
  };
}
