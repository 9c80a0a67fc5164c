import type { Define } from "../../cli/program.ts";
import { traceLine } from "../../core/trace.ts";
import { pickImage } from "../maintenance/find-image.ts";
import type { CameraQueue } from "../queue/fleet.ts";
import { historyOf } from "../queue/history.ts";
import { type FleetOptions, openFleet, withFleet } from "./shared/cameras.ts";
import { isoTime } from "./shared/format.ts";

export const define: Define = (command, io) => {
  withFleet(command)
    .description(
      "Show what happened to one photo: queued, claimed, locked, each failure, stored and acknowledged. Each camera's last 5,000 attempts are kept.",
    )
    .argument("<image>", "an image ID, or a path below the photo folder")
    .example("optocam trace Optocamzero_7.jpg", "See what happened to a photo")
    .action(async (image: string, options: FleetOptions) => {
      const { cameras, redis } = await openFleet(options, io);
      const find = (queue: CameraQueue, imageId: string) =>
        historyOf(queue, imageId).then((steps) => (steps.length > 0 ? steps : undefined));
      const { imageId: image_id, found } = await pickImage(cameras, image, find, {
        what: "photo",
        see: "optocam ls",
      });
      const events = found.map(({ at, ...step }) => ({ time: isoTime(at), ...step }));
      await io.result({ image_id, events, redis }, () =>
        found
          .map(({ at, event, consumer, retry_count, ...rest }) =>
            traceLine(at, "queue", { image_id, event, consumer, retry_count, ...rest }),
          )
          .join("\n"),
      );
    });
};
