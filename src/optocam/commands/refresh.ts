import type { Define } from "../../cli/program.ts";
import { duration } from "../../cli/values.ts";
import { Failure } from "../../core/failure.ts";
import { printable } from "../../core/text.ts";
import { downloadSettings, pickPhoto } from "../maintenance/find-image.ts";
import { requeueImage } from "../queue/catalog.ts";
import { type FleetOptions, openFleet, withFleet } from "./shared/cameras.ts";

export const define: Define = (command, io) => {
  withFleet(command)
    .description(
      "Ask the camera's worker to send a photo again: to the cache, and to the store if it is missing there.",
    )
    .argument("<image>", "an image ID, or a path below the photo folder")
    .setting("--cache-ttl <duration>", "how long to cache it (default: as the worker does)", {
      env: "OPTOCAM_CACHE_TTL",
      parse: duration(),
    })
    .example(
      "optocam refresh Optocamzero_7.jpg --cache-ttl 10m",
      "Get a photo into the cache without reaching the store",
    )
    .action(async (text: string, options: FleetOptions & { cacheTtl?: number }) => {
      const { cameras } = await openFleet(options, io);
      const { queue, photo: image } = await pickPhoto(cameras, text);
      const { cacheMs } = await downloadSettings(queue, image, options.cacheTtl);
      if (!image.current) {
        throw new Failure(
          "invalid",
          `The camera has since reused the name of ${image.key}, so it cannot send it.`,
          {
            hint: "Use: optocam get",
          },
        );
      }
      const entryId =
        queue.camera && (await requeueImage(queue, { imageId: image.id, camera: queue.camera.id, cacheMs }));
      if (!entryId) {
        throw new Failure("invalid", `${image.id} is known only from the store, so no camera can send it.`, {
          hint: "Use: optocam get",
        });
      }
      await io.result(
        { image_id: image.id, entry_id: entryId },
        () => `Queued ${printable(image.id)} for its camera's next sync.`,
      );
    });
};
