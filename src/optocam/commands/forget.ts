import { withSmallHeap } from "../../cli/heap.ts";
import type { Define } from "../../cli/program.ts";
import { plural, printable } from "../../core/text.ts";
import { forgetPhotos } from "../maintenance/forget.ts";
import { ranSupervised } from "../stores/directory/supervisor.ts";
import { withFleet } from "./shared/cameras.ts";
import { withStore } from "./shared/options.ts";
import { openSources, type SourceOptions } from "./shared/photo-sources.ts";

export const define: Define = (command, io) => {
  withStore(withFleet(command))
    .description(
      "Stop expecting photos in the store, after you have deleted them there. verify and prune pass over them, ls leaves them out, and no sync sends them again. No file is deleted, in the store or on the card. With --to, this also finds photos that only the manifest has, and needs no Redis. 'optocam enqueue --again' undoes this.",
    )
    .argument("<image...>", "keys as ls and verify print them, image IDs, or paths below the photo folder")
    .example("optocam forget Optocamzero_7.jpg", "After deleting a bad shot from the store")
    .example("optocam forget garden/Optocamzero_1-3fa9c1d2.jpg", "One of the photos of a reused name")
    .action(async (texts: string[], options: SourceOptions) => {
      if (await ranSupervised(options.to)) return;
      const { redis, ...sources } = await openSources(options, io);
      const images = await withSmallHeap(() => forgetPhotos(sources, texts));
      await io.result({ forgotten: images.length, images, redis }, () =>
        [
          ...images.map(({ key }) => printable(key)),
          `Forgot ${plural(images.length, "photo")}. No file was deleted.`,
        ].join("\n"),
      );
    });
};
