import type { Define } from "../../cli/program.ts";
import { duration } from "../../cli/values.ts";
import { plural } from "../../core/text.ts";
import { forEachCamera } from "../maintenance/cameras.ts";
import { diagnosePending } from "../maintenance/pending.ts";
import { addBacklogs, backlogOf } from "../queue/health.ts";
import { type FleetOptions, openFleet, withFleet } from "./shared/cameras.ts";
import { size, span } from "./shared/format.ts";
import { printListing } from "./shared/listing.ts";

interface Options extends FleetOptions {
  consumer?: string;
  minIdle: number;
}

export const define: Define = (command, io) => {
  withFleet(command)
    .description(
      "Show each entry that a consumer has taken and not finished: with whom, for how long, why, and which command mends it.",
    )
    .setting("--consumer <name>", "only this consumer's entries; worker-01 covers worker-01-…")
    .setting("--min-idle <duration>", "only entries that have been idle this long", {
      parse: duration(),
      fallback: "0s",
    })
    .example("optocam pending", "See what is stuck")
    .example(
      "optocam pending --redis redis://nas --camera garden --min-idle 5m",
      "One camera's, from another machine",
    )
    .action(async (options: Options) => {
      const { cameras, redis } = await openFleet(options, io);
      const backlog = addBacklogs(await forEachCamera(cameras, backlogOf));
      /** How many entries each command would mend. */
      const mends = new Map<string, number>();
      async function* pages() {
        const filter = { minIdleMs: options.minIdle, consumer: options.consumer };
        for await (const page of diagnosePending(cameras, filter, { span, size })) {
          for (const { mend } of page) if (mend) mends.set(mend, (mends.get(mend) ?? 0) + 1);
          yield page;
        }
      }
      // The full name is there for pipes and JSON.
      const brief = (name: string) =>
        io.stdout.columns ? name.replace(/-[0-9a-f]{8}-(\d+)-[0-9a-f]{6}-\d+$/, " pid $1") : name;
      await printListing(io, {
        key: "entries",
        pages: pages(),
        head: ["IMAGE", "CONSUMER", "IDLE", "RETRIES", "STATE", "WHY"],
        row: (entry) => [
          entry.image_id ?? entry.entry_id,
          brief(entry.consumer),
          span(entry.idle_ms),
          entry.retry_count,
          entry.state,
          entry.reason,
        ],
        end: (count) => ({
          fields: { backlog: backlog.photos, unclaimed: backlog.photos - backlog.pending, redis },
          words: [
            `${count === 0 ? "Nothing is pending" : `${count} pending`}, of a backlog of ${backlog.photos} in ${redis}.`,
            ...[...mends].map(
              ([mend, entries]) => `To move ${plural(entries, "entry", "entries")} on: ${mend}`,
            ),
          ],
        }),
      });
    });
};
