import type { Define } from "../../cli/program.ts";
import { Failure } from "../../core/failure.ts";
import { plural } from "../../core/text.ts";
import { enqueuePaths } from "../library/enqueue.ts";
import type { EnqueueOptions, EnqueueResult, EventListener } from "../library/types.ts";
import { withCameraName, withFilter, withMaxBacklog, withRedis, withSettle } from "./shared/options.ts";

function summary({ queued, known, waiting, held_back, skipped }: EnqueueResult, { again }: EnqueueOptions) {
  const counts = [
    `Queued ${plural(queued, "photo")}`,
    known > 0 && `${known} known already`,
    waiting > held_back && `${waiting - held_back} still being written`,
    skipped > 0 && `${skipped} skipped`,
  ];
  const advice = queued === 0 && known > 0 && !again ? " To send a stored photo again, add --again." : "";
  return `${counts.filter(Boolean).join("; ")}.${advice}`;
}

export const define: Define = (command, io) => {
  for (const add of [withFilter, withCameraName, withRedis, withMaxBacklog, withSettle]) add(command);
  command
    .description(
      "Queue finished photos without sending them. A photo counts as known if it is queued already, or has arrived at the store that this camera last used. Paths outside the photo folder become readable to this machine's workers.",
    )
    .argument("<path...>", "files, or folders to scan")
    .option("--again", "also queue stored and forgotten photos: the worker sends what the store lacks")
    .variable("OPTOCAM_DIR", "The photo folder. Photos below it keep their path in the store.")
    .example("optocam enqueue ~/photos/Optocamzero_7.jpg", "Queue one photo, as from a capture hook")
    .example("optocam enqueue ~/photos /media/card/DCIM", "Queue two folders")
    .example("optocam enqueue --again ~/photos/Optocamzero_7.jpg", "Resend a photo that left the store")
    .action(async (paths: string[], options: EnqueueOptions) => {
      const onEvent: EventListener = (_, event, fields = {}) => {
        if (event === "notice") io.note(String(fields.reason));
        else io.trace("queue", { image_id: fields.image_id, event, ...fields });
      };
      try {
        const result = await enqueuePaths(paths, { ...options, trace: io.options.trace, onEvent });
        if (result.held_back > 0) {
          const photosWait = plural(result.held_back, "photo waits", "photos wait");
          io.note(`The backlog is full (--max-backlog), so ${photosWait} where they are.`);
        }
        return io.result(result, () => summary(result, options));
      } catch (error) {
        if (!(error instanceof Failure && "queued" in error.fields)) throw error;
        return io.fail(error, { render: () => summary(error.fields as EnqueueResult, options) });
      }
    });
};
