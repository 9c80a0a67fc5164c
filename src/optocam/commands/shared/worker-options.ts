// What `sync` and `work` share: their flags, and how they tune their process.
import type { ToolCommand } from "../../../cli/command.ts";
import { withSmallHeap } from "../../../cli/heap.ts";
import { duration, wholeNumber } from "../../../cli/values.ts";
import { DEFAULTS, RANGES } from "../../library/defaults.ts";
import type { WorkerOptions } from "../../library/types.ts";
import type { CommandHooks } from "../../library/worker-context.ts";
import { lowerPriority } from "../../local/priority.ts";
import * as shared from "./options.ts";
import { withSource } from "./source-options.ts";

/** The library's options, with those that always have a value on the command line. */
export type WorkerFlags = WorkerOptions &
  shared.RedisOptions &
  shared.StoreFlags & { concurrency: number; settle: number; nice: number };

export function withWorker(command: ToolCommand): ToolCommand {
  for (const add of [
    shared.withFolder,
    withSource,
    shared.withStore,
    shared.withCameraName,
    shared.withRedis,
  ])
    add(command);
  command
    .option("--new-store", "accept that the store is empty or another one, and send everything to it")
    .setting("--consumer <name>", "how this worker's consumer name begins", {
      env: "OPTOCAM_CONSUMER",
      fallback: DEFAULTS.consumer,
    })
    .setting("--lane <lane>", "take only fresh photos (fast), or only old and retried ones (slow)", {
      env: "OPTOCAM_LANE",
      choices: ["fast", "slow"],
    })
    .setting("--concurrency <transfers>", "the most transfers at once", {
      env: "OPTOCAM_CONCURRENCY",
      parse: wholeNumber(...RANGES.concurrency),
      fallback: String(DEFAULTS.concurrency),
    })
    .setting("--bwlimit <size>", "the most bytes a second to the store, such as 500k", {
      env: "OPTOCAM_BWLIMIT",
      parse: shared.byteSize,
    })
    .setting("--max-retries <failures>", "a photo's own failures before it is a dead letter", {
      env: "OPTOCAM_MAX_RETRIES",
      parse: wholeNumber(...RANGES.maxRetries),
      fallback: String(DEFAULTS.maxRetries),
    })
    .setting(
      "--retry-delay <duration>",
      "the wait after a photo's first failure; each next is four times longer",
      { env: "OPTOCAM_RETRY_DELAY", parse: duration(), fallback: `${DEFAULTS.retryDelay / 1000}s` },
    )
    .setting(
      "--notify <url>",
      "post there as JSON: dead letters, a lasting outage, damaged or unreadable photos, a card that is nearly full",
      { env: "OPTOCAM_NOTIFY" },
    )
    .setting("--ping <url>", "GET this after each sync that succeeds, or each minute while work does", {
      env: "OPTOCAM_PING",
    })
    .setting("--warn-after <duration>", "how long an outage may last before --notify or --quiet reports it", {
      env: "OPTOCAM_WARN_AFTER",
      parse: duration(),
      fallback: `${DEFAULTS.warnAfter / 3_600_000}h`,
    })
    .setting("--nice <level>", "how much lower its priority is than that of other programs, from 0 to 19", {
      env: "OPTOCAM_NICE",
      parse: wholeNumber(0, 19),
      fallback: "15",
    });
  for (const add of [shared.withMaxBacklog, shared.withMinIdle, shared.withSettle]) add(command);
  command.toggle("--previews", "send a small picture to Redis before each photo", "OPTOCAM_PREVIEWS");
  return shared.withCache(
    command,
    "keep previews this long (default: 1d); without --previews, keep each whole photo in Redis this long",
  );
}

/** Changes the whole process, which the library leaves alone. */
export function tuneProcess({ concurrency, nice, to }: WorkerFlags): CommandHooks {
  // Threads that wait in fsync use no processor, and each transfer needs one. Read at the pool's first use.
  process.env.UV_THREADPOOL_SIZE ??= String(concurrency + 2);
  lowerPriority(nice);
  // A worker's time goes to system calls. Optimising gains a tenth at 30,000 photos, for 10 MB more.
  return {
    aroundLoop: (loop) => withSmallHeap(loop, { mayOptimise: false, usesSsh: shared.isSftp(to) }),
  };
}
