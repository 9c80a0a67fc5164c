import type { Define } from "../../cli/program.ts";
import { Failure } from "../../core/failure.ts";
import { plural } from "../../core/text.ts";
import { goneChecker } from "../local/camera.ts";
import { consumers } from "../queue/fleet.ts";
import { breakLocks } from "../queue/locks.ts";
import { pendingEntries, reclaimEntries, removeIdleConsumers } from "../queue/pending.ts";
import { type FleetOptions, labelOf, openFleet, possibleImageIds, withFleet } from "./shared/cameras.ts";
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
      const { dryRun = false, consumer, minIdle } = options;
      const isNamed = ids.length > 0;
      const minIdleMs = isNamed && command.getOptionValueSource("minIdle") !== "cli" ? 0 : minIdle;
      const isGone = goneChecker();
      const removed: string[] = [];
      /** Pending entries that someone deleted from the stream: nothing is left of them to put back. */
      let cleared = 0;

      async function* reclaimed() {
        let hasFound = false;
        for (const queue of cameras) {
          const filter = {
            minIdleMs,
            consumer,
            ids: isNamed ? ids.flatMap((id) => possibleImageIds(queue, id)) : undefined,
          };
          for await (const page of (dryRun ? pendingEntries : reclaimEntries)(queue, filter)) {
            hasFound ||= page.length > 0;
            if (options.breakLocks && !dryRun)
              await breakLocks(
                queue.redis,
                page.flatMap(({ image_id }) => image_id ?? []),
              );
            const whole = page.filter(({ isDeleted }) => !isDeleted);
            cleared += page.length - whole.length;
            yield whole.map(({ id, image_id = null, consumer, idleMs, retries }) => {
              return {
                entry_id: id,
                image_id,
                camera: labelOf(queue) || null,
                consumer,
                idle_ms: idleMs,
                retry_count: retries,
              };
            });
          }
          const gone = (await consumers(queue)).filter(isGone);
          for (const name of await removeIdleConsumers(queue, { minIdleMs: minIdle, gone, dryRun }))
            removed.push(name);
        }
        if (isNamed && !hasFound)
          throw new Failure("invalid", `Nothing pending matches ${ids.join(", ")}.`, {
            hint: "See: optocam pending",
          });
      }

      const [put, remove, clear] = dryRun
        ? ["Would put", "Would remove", "Would clear"]
        : ["Put", "Removed", "Cleared"];
      await printListing(io, {
        key: "entries",
        pages: reclaimed(),
        head: ["IMAGE", "IDLE", "RETRIES", "TAKEN FROM"],
        row: (entry) => [
          entry.image_id ?? entry.entry_id,
          span(entry.idle_ms),
          entry.retry_count,
          entry.consumer,
        ],
        end: (count) => ({
          fields: { reclaimed: count, cleared, dry_run: dryRun, consumers_removed: removed.length, redis },
          words: [
            count > 0 && `${put} ${plural(count, "entry", "entries")} back in the queue in ${redis}.`,
            cleared > 0 &&
              `${clear} ${plural(cleared, "pending entry", "pending entries")} that had been deleted from the stream. The next sync queues any photo that is not stored.`,
            count + cleared === 0 && `Nothing in ${redis} has been idle for ${span(minIdleMs)}.`,
            removed.length > 0 && `${remove} ${plural(removed.length, "consumer")} that owned nothing.`,
          ].filter((line) => line !== false),
        }),
      });
    });
};
