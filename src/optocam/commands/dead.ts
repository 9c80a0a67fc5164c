import type { Output } from "../../cli/output.ts";
import type { Define } from "../../cli/program.ts";
import { plural } from "../../core/text.ts";
import { type DeadLetter, deadLetters, findDeadLetters, resolveDeadLetters } from "../queue/dead.ts";
import type { CameraQueue } from "../queue/fleet.ts";
import { type FleetOptions, labelOf, openFleet, pickImage, withFleet } from "./shared/cameras.ts";
import { isoTime, span } from "./shared/format.ts";
import { printListing } from "./shared/listing.ts";

type Action = "retried" | "dropped";

const shown = (queue: CameraQueue, letters: DeadLetter[]) =>
  letters.map(({ image_id, reason, retry_count, entry_id, consumer, fields, died_at }) => {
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

async function* letters(cameras: CameraQueue[], images: string[], action?: Action) {
  const act = async (queue: CameraQueue, page: DeadLetter[]) =>
    shown(
      queue,
      action
        ? await resolveDeadLetters(
            queue,
            page.map(({ image_id }) => image_id),
            action,
          )
        : page,
    );
  if (images.length === 0) {
    for (const queue of cameras) for await (const page of deadLetters(queue)) yield act(queue, page);
    return;
  }
  // Every name is checked before anything is changed.
  const find = async (queue: CameraQueue, imageId: string) => (await findDeadLetters(queue, [imageId]))[0];
  const picked = [];
  for (const image of images)
    picked.push(await pickImage(cameras, image, find, { what: "dead letter", see: "optocam dead" }));
  for (const { queue, found } of picked) yield act(queue, [found]);
}

async function run(io: Output, options: FleetOptions, images: string[], action?: Action): Promise<void> {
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
  await printListing(io, {
    key: "entries",
    pages: letters(cameras, images, action),
    head: ["IMAGE", "DEAD FOR", "RETRIES", "WHY"],
    row: (letter) => [
      letter.image_id,
      span(Date.now() - Date.parse(letter.died_at ?? "")),
      letter.retry_count,
      letter.reason,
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
