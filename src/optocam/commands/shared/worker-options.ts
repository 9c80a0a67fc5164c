// What `sync` and `work` share: their settings, and how those become a worker.
import type { ToolCommand } from "../../../cli/command.ts";
import type { Output } from "../../../cli/output.ts";
import { duration, wholeNumber } from "../../../cli/values.ts";
import { Failure } from "../../../core/failure.ts";
import { isGone, thisCamera } from "../../local/camera.ts";
import { noteFolder } from "../../local/folders.ts";
import { lowerPriority } from "../../local/priority.ts";
import { loadFilter } from "../../photos/filter.ts";
import { resolveFolder } from "../../photos/scan.ts";
import type { Lane } from "../../queue/claim.ts";
import { openStore } from "../../stores/open.ts";
import { Scanner } from "../../worker/intake/scanner.ts";
import { type Log, RunTotals } from "../../worker/jobs/job.ts";
import type { WorkerContext } from "../../worker/run-session.ts";
import * as shared from "./options.ts";

export interface WorkerOptions extends shared.RedisOptions, shared.StoreFlags {
  newStore?: boolean;
  consumer: string;
  lane?: Lane;
  concurrency: number;
  bwlimit?: number;
  maxBacklog: number;
  maxRetries: number;
  retryDelay: number;
  minIdle: number;
  settle: number;
  cacheTtl?: number;
  cacheSize: number;
  notify?: string;
  nice: number;
}

export function withWorker(command: ToolCommand): ToolCommand {
  for (const add of [shared.withFolder, shared.withStore, shared.withCameraName, shared.withRedis])
    add(command);
  command
    .option("--new-store", "accept that the store is empty or another one, and send everything to it")
    .setting("--consumer <name>", "how this worker's consumer name begins", {
      env: "OPTOCAM_CONSUMER",
      fallback: "worker-01",
    })
    .setting("--lane <lane>", "take only fresh photos (fast), or only old and retried ones (slow)", {
      env: "OPTOCAM_LANE",
      choices: ["fast", "slow"],
    })
    .setting("--concurrency <transfers>", "the most transfers at once", {
      env: "OPTOCAM_CONCURRENCY",
      parse: wholeNumber(1, 64),
      fallback: "16",
    })
    .setting("--bwlimit <size>", "the most bytes a second to the store, such as 500k", {
      env: "OPTOCAM_BWLIMIT",
      parse: shared.byteSize,
    })
    .setting("--max-retries <failures>", "a photo's own failures before it is a dead letter", {
      env: "OPTOCAM_MAX_RETRIES",
      parse: wholeNumber(1, 1000),
      fallback: "5",
    })
    .setting(
      "--retry-delay <duration>",
      "the wait after a photo's first failure; each next is four times longer",
      { env: "OPTOCAM_RETRY_DELAY", parse: duration(), fallback: "5s" },
    )
    .setting("--notify <url>", "post each new dead letter there as JSON", { env: "OPTOCAM_NOTIFY" })
    .setting("--nice <level>", "how far to stand back for other programs, from 0 to 19", {
      env: "OPTOCAM_NICE",
      parse: wholeNumber(0, 19),
      fallback: "15",
    });
  for (const add of [shared.withMaxBacklog, shared.withMinIdle, shared.withSettle]) add(command);
  return shared.withCache(command, "also keep each photo in Redis for this long, for previews");
}

function notifyUrl(text: string | undefined): URL | undefined {
  if (text === undefined) return undefined;
  if (URL.canParse(text) && /^https?:/i.test(text)) return new URL(text);
  throw new Failure("invalid", "--notify is not an http:// or https:// address.", {
    hint: "Give the webhook's whole URL.",
  });
}

export async function workerContextOf(
  given: string | undefined,
  options: WorkerOptions,
  io: Output,
  log: Log,
): Promise<WorkerContext> {
  const to = shared.storeOf(options);
  const notify = notifyUrl(options.notify);
  const folder = resolveFolder(shared.folderOf(given));
  // Threads that wait in fsync use no processor, and each transfer needs one. Read at the pool's first use.
  process.env.UV_THREADPOOL_SIZE ??= String(options.concurrency + 2);
  lowerPriority(options.nice);
  const camera = await thisCamera(options.camera);
  noteFolder(folder);
  let access: "new" | "write" = options.newStore ? "new" : "write";
  return {
    settings: {
      ...options,
      ...{ camera, folder, notify, lane: options.lane, trace: Boolean(io.options.trace) },
      bytesPerSecond: options.bwlimit,
      retryDelayMs: Math.round(options.retryDelay),
      minIdleMs: options.minIdle,
      settleMs: options.settle,
      cache: { ttlMs: Math.round(options.cacheTtl ?? 0), budgetBytes: options.cacheSize },
    },
    tally: new RunTotals(),
    scanner: new Scanner(folder, await loadFilter(options), log),
    log,
    owed: {},
    connect: () => shared.openQueue(options, io, true),
    async openStore(writer, recorded) {
      const store = await openStore(to, {
        camera: camera.name,
        writer,
        access,
        folder,
        recorded,
        isGone: (name) => isGone(camera, name),
      });
      // A disk that is unmounted later in the run is not a new store.
      access = "write";
      return store;
    },
  };
}
