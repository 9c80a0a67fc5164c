import type { Output } from "../../cli/output.ts";
import type { Define } from "../../cli/program.ts";
import { plural } from "../../core/text.ts";
import { labelOf } from "../maintenance/cameras.ts";
import { type DeadLetterAction, selectDeadLetters } from "../maintenance/dead-letters.ts";
import type { DeadLetter } from "../queue/dead.ts";
import type { CameraQueue } from "../queue/fleet.ts";
import { type FleetOptions, openFleet, withFleet } from "./shared/cameras.ts";
import { isoTime, span } from "./shared/format.ts";
import { printListing } from "./shared/listing.ts";

const fieldsOf = (queue: CameraQueue, page: DeadLetter[]) =>
  page.map(({ image_id, reason, retry_count, entry_id, consumer, fields, died_at }) => {
    const camera = labelOf(queue) || null;
    return {
      image_id,
      reason,
      retry_count,
      camera,
      path: fields.path ?? null,
      entry_id,
      consumer,
      died_at: isoTime(died_at),
    };
  });

async function run(
  io: Output,
  options: FleetOptions,
  images: string[],
  action?: DeadLetterAction,
): Promise<void> {
  const { cameras, redis } = await openFleet(options, io);
  const closing = (count: number) => {
    if (count === 0) return [`There are no dead letters in ${redis}.`];
    if (action === "retried") return [`Put ${plural(count, "photo")} back in the queue, for the next sync.`];
    if (action === "dropped") return [`Dropped ${plural(count, "dead letter")}. No file was deleted.`];
    return [
      `${plural(count, "dead letter")} in ${redis}.`,
      "Mend the cause and run 'optocam dead retry', or give up with 'optocam dead drop IMAGE'.",
    ];
  };
  async function* pages() {
    for await (const { queue, page } of selectDeadLetters(cameras, images, action))
      yield fieldsOf(queue, page);
  }
  await printListing(io, {
    key: "entries",
    pages: pages(),
    head: ["IMAGE", "DEAD FOR", "RETRIES", "WHY"],
    row: (entry) => [
      entry.image_id,
      span(Date.now() - Date.parse(entry.died_at ?? "")),
      entry.retry_count,
      entry.reason,
    ],
    end: (count) => ({ fields: { ...(action && { [action]: count }), redis }, words: closing(count) }),
  });
}

export const define: Define = (command, io) => {
  command
    .description(
      "A dead letter is an entry that cannot work, or a photo that has failed too often. It stays until you retry or drop it, and no scan queues it again unless its file changes.",
    )
    .example("optocam dead", "List the dead letters with their reasons")
    .example("optocam dead retry", "Put them all back in the queue");
  withFleet(command.command("list", { isDefault: true }))
    .summary("list the dead letters with their reasons")
    .example("optocam dead list --json", "For a script")
    .action((options: FleetOptions) => run(io, options, []));
  withFleet(command.command("retry"))
    .summary("put dead letters back in the queue, with fresh retries")
    .argument("[image...]", "which ones (default: all)")
    .example("optocam dead retry Optocamzero_7.jpg", "Retry one photo")
    .action((images: string[], options: FleetOptions) => run(io, options, images, "retried"));
  withFleet(command.command("drop"))
    .summary("give up on dead letters; their files stay in the folder")
    .argument("<image...>", "which ones")
    .example("optocam dead drop Optocamzero_7.jpg", "Give up on one photo")
    .action((images: string[], options: FleetOptions) => run(io, options, images, "dropped"));
};
