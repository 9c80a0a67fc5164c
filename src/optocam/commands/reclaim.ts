import type { Define } from "../../cli/program.ts";
import { plural } from "../../core/text.ts";
import { reclaim } from "../maintenance/reclaim.ts";
import { type FleetOptions, openFleet, withFleet } from "./shared/cameras.ts";
import { span } from "./shared/format.ts";
import { printListing } from "./shared/listing.ts";
import { withMinIdle } from "./shared/options.ts";

interface Options extends FleetOptions {
  consumer?: string;
  minIdle: number;
  dryRun?: boolean;
  breakLocks?: boolean;
}

export const define: Define = (command, io) => {
  withMinIdle(withFleet(command))
    .description(
      "Put stuck entries back in the queue with their retry count, for any worker to take at once. Also remove consumers that are gone and own nothing.",
    )
    .argument("[id...]", "only these entries or images, however briefly they have been idle")
    .setting("--consumer <name>", "only this consumer's entries; worker-01 covers worker-01-…")
    .option("--dry-run", "only show what would be done")
    .option("--break-locks", "also delete the entries' locks, whoever holds them")
    .example("optocam reclaim", "Put back everything that has been idle for 10 s")
    .example("optocam reclaim Optocamzero_7.jpg", "Try one photo again now")
    .example("optocam reclaim --consumer worker-02 --min-idle 5m --dry-run", "See what a filter would take")
    .action(async (ids: string[], options: Options) => {
      const { cameras, redis } = await openFleet(options, io);
      const { dryRun = false, breakLocks = false, consumer, minIdle } = options;
      const isNamed = ids.length > 0;
      const minIdleMs = isNamed && command.getOptionValueSource("minIdle") !== "cli" ? 0 : minIdle;
      const totals = { cleared: 0, consumersRemoved: 0 };
      const request = { ids, consumer, minIdleMs, consumerIdleMs: minIdle, dryRun, breakLocks };
      const [put, remove, clear] = dryRun
        ? ["Would put", "Would remove", "Would clear"]
        : ["Put", "Removed", "Cleared"];
      await printListing(io, {
        key: "entries",
        pages: reclaim(cameras, request, totals),
        head: ["IMAGE", "IDLE", "RETRIES", "TAKEN FROM"],
        row: (entry) => [
          entry.image_id ?? entry.entry_id,
          span(entry.idle_ms),
          entry.retry_count,
          entry.consumer,
        ],
        end: (count) => ({
          fields: {
            reclaimed: count,
            cleared: totals.cleared,
            dry_run: dryRun,
            consumers_removed: totals.consumersRemoved,
            redis,
          },
          words: [
            count > 0 && `${put} ${plural(count, "entry", "entries")} back in the queue in ${redis}.`,
            totals.cleared > 0 &&
              `${clear} ${plural(totals.cleared, "pending entry", "pending entries")} that had been deleted from the stream. The next sync queues any photo that is not stored.`,
            count + totals.cleared === 0 && `Nothing in ${redis} has been idle for ${span(minIdleMs)}.`,
            totals.consumersRemoved > 0 &&
              `${remove} ${plural(totals.consumersRemoved, "consumer")} that owned nothing.`,
          ].filter((line) => line !== false),
        }),
      });
    });
};
