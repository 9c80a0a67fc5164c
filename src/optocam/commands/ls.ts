import type { Define } from "../../cli/program.ts";
import { plural } from "../../core/text.ts";
import { labelOf } from "../maintenance/cameras.ts";
import { inOtherStores, storedPhotos } from "../queue/stored-photos.ts";
import { type FleetOptions, openFleet, withFleet } from "./shared/cameras.ts";
import { isoTime, size } from "./shared/format.ts";
import { printListing } from "./shared/listing.ts";

const byName = new Intl.Collator("en", { numeric: true }).compare;

export const define: Define = (command, io) => {
  withFleet(command)
    .description(
      "List every stored photo, with its date and its key in the store. The earlier photos of a reused name follow the current ones. A long list comes in no particular order.",
    )
    .argument("[text]", "only photos whose ID or key holds this")
    .example("optocam ls", "List every stored photo")
    .example("optocam ls --camera garden _12 --json", "Search one camera's")
    .action(async (text: string | undefined, options: FleetOptions) => {
      const { cameras, redis } = await openFleet(options, io);
      let bytes = 0;
      async function* pages() {
        for (const queue of cameras) {
          for await (const page of storedPhotos(queue)) {
            const wanted = page
              .filter(({ id, key }) => !text || id.includes(text) || key.includes(text))
              .sort((a, b) => byName(a.id, b.id));
            const earlierStores = await inOtherStores(queue, wanted);
            yield wanted.map((photo) => {
              const {
                id,
                version = null,
                current,
                key,
                size,
                sha256,
                cached = false,
                damaged = false,
              } = photo;
              bytes += size;
              return {
                ...{ image_id: id, camera: labelOf(queue), version, current, key, size, sha256 },
                ...{
                  taken_at: isoTime(photo.taken_at),
                  stored_at: isoTime(photo.stored_at),
                  cached,
                  damaged,
                  earlier_store: earlierStores.get(photo) ?? null,
                },
              };
            });
          }
        }
      }
      await printListing(io, {
        key: "images",
        pages: pages(),
        head: ["IMAGE", "VERSION", "SIZE", "TAKEN", "STORED", "KEY"],
        row: ({ image_id, version, current, key, taken_at, stored_at, cached, damaged, ...image }) => {
          const notes = `${current ? "" : " (earlier)"}${cached ? " (cached)" : ""}${damaged ? " (damaged)" : ""}${image.earlier_store ? " (only in an earlier store)" : ""}`;
          const times = [taken_at, stored_at].map((time) => time?.replace(/\.\d+/, "") ?? "-");
          return [image_id, version ?? "-", size(image.size), ...times, key + notes];
        },
        end: (count) => ({
          fields: { count, bytes, redis },
          words: [`${plural(count, "photo")} (${size(bytes)}) in ${redis}.`],
        }),
      });
    });
};
