import type { Define } from "../../cli/program.ts";
import { plural } from "../../cli/text.ts";
import { images } from "../queue/catalog.ts";
import { type FleetOptions, labelOf, openFleet, withFleet } from "./cameras.ts";
import { printListing } from "./listing.ts";
import { isoTime, size } from "./words.ts";

const byName = new Intl.Collator("en", { numeric: true }).compare;

export const define: Define = (command, io) => {
  withFleet(command)
    .description(
      "List the index: each image's current version and where it is stored. A long list comes in no particular order.",
    )
    .argument("[text]", "only images whose ID holds this")
    .example("optocam ls", "List every stored photo")
    .example("optocam ls --camera garden _12 --json", "Search one camera's")
    .action(async (text: string | undefined, options: FleetOptions) => {
      const { cameras, redis } = await openFleet(options, io);
      let bytes = 0;
      async function* pages() {
        for (const member of cameras) {
          for await (const page of images(member)) {
            const wanted = page
              .filter(({ id }) => id.includes(text ?? ""))
              .sort((a, b) => byName(a.id, b.id));
            yield wanted.map(({ id, version, key, size, sha256, stored_at, cached, damaged = false }) => {
              bytes += size;
              return {
                image_id: id,
                camera: labelOf(member),
                version,
                key,
                size,
                sha256,
                stored_at: isoTime(stored_at),
                cached,
                damaged,
              };
            });
          }
        }
      }
      await printListing(io, {
        key: "images",
        pages: pages(),
        head: ["IMAGE", "VERSION", "SIZE", "STORED", "KEY"],
        row: ({ image_id, version, key, stored_at, cached, damaged, ...image }) => {
          const notes = `${cached ? " (cached)" : ""}${damaged ? " (damaged)" : ""}`;
          return [image_id, version, size(image.size), `${stored_at?.slice(0, 19)}Z`, key + notes];
        },
        end: (count) => ({
          fields: { count, bytes, redis },
          words: [`${plural(count, "photo")} (${size(bytes)}) in ${redis}.`],
        }),
      });
    });
};
