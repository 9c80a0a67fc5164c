import { inSmallHeap } from "../../cli/heap.ts";
import type { Output } from "../../cli/output.ts";
import type { Define } from "../../cli/program.ts";
import { Failure } from "../../core/failure.ts";
import { plural, printable } from "../../core/text.ts";
import { type ListedPhoto, PhotoList } from "../maintenance/list-photos.ts";
import { describeUnread } from "../maintenance/photo-sources.ts";
import { ranSupervised } from "../stores/directory/supervisor.ts";
import { withFleet } from "./shared/cameras.ts";
import { isoTime, size } from "./shared/format.ts";
import { printListing } from "./shared/listing.ts";
import { withStore } from "./shared/options.ts";
import { openSources, type SourceOptions } from "./shared/photo-sources.ts";

const byName = new Intl.Collator("en", { numeric: true }).compare;

const fieldsOf = (photo: ListedPhoto) => ({
  image_id: photo.id,
  camera: photo.camera,
  version: photo.version ?? null,
  current: photo.current,
  key: photo.key,
  size: photo.size,
  sha256: photo.sha256,
  taken_at: isoTime(photo.taken_at),
  stored_at: isoTime(photo.stored_at),
  cached: photo.cached ?? false,
  damaged: photo.damaged ?? false,
  earlier_store: photo.earlierStore ?? null,
});

function rowOf(photo: ReturnType<typeof fieldsOf>) {
  const notes = [
    !photo.current && "earlier",
    photo.cached && "cached",
    photo.damaged && "damaged",
    photo.earlier_store && "only in an earlier store",
  ].flatMap((note) => (note ? ` (${note})` : []));
  const times = [photo.taken_at, photo.stored_at].map((time) => time?.replace(/\.\d+/, "") ?? "-");
  return [photo.image_id, photo.version ?? "-", size(photo.size), ...times, photo.key + notes.join("")];
}

function printPhotos(io: Output, list: PhotoList, redis: string | null): Promise<void> {
  let bytes = 0;
  async function* pages() {
    for await (const page of list.pages()) {
      for (const photo of page) bytes += photo.size;
      yield page.sort((a, b) => byName(a.id, b.id)).map(fieldsOf);
    }
  }
  return printListing(io, {
    key: "images",
    pages: pages(),
    head: ["IMAGE", "VERSION", "SIZE", "TAKEN", "STORED", "KEY"],
    row: rowOf,
    end(count) {
      const { store = null, unread } = list;
      const places = [redis, store && `the manifest at ${store}`].filter(Boolean).join(" and ");
      return {
        fields: { count, bytes, redis, store, not_listed: unread.reduce((sum, { count }) => sum + count, 0) },
        words: [`${plural(count, "photo")} (${size(bytes)}) in ${places}.`, ...unread.map(describeUnread)],
      };
    },
  });
}

const ESCAPES: Record<string, string> = { "\\": "\\\\", "\n": "\\n", "\r": "\\r" };

/** As sha256sum writes it: a backslash at the start says that the name has escapes. */
function checksumLine({ key, sha256 }: ListedPhoto): string {
  const name = key.replace(/[\\\n\r]/g, (character) => ESCAPES[character] ?? character);
  return `${name === key ? "" : "\\"}${sha256}  ${name}`;
}

async function printChecksums(io: Output, list: PhotoList): Promise<void> {
  for await (const page of inSmallHeap(list.pages())) {
    const lines = page.filter(({ earlierStore }) => !earlierStore).map(checksumLine);
    // A file needs each name as it is, but a terminal must not obey one.
    if (lines.length > 0) io.line((io.stdout.isTerminal ? lines.map(printable) : lines).join("\n"));
    await io.stdout.drained();
  }
  for (const unread of list.unread) io.warn(describeUnread(unread));
}

export const define: Define = (command, io) => {
  withStore(withFleet(command))
    .description(
      "List every stored photo, with its date and its key in the store. Redis has the recent ones; with --to, the store's manifest adds the rest, and needs no Redis. The earlier photos of a reused name follow the current ones. A long list comes in no particular order.",
    )
    .argument("[text]", "only photos whose ID or key holds this")
    .option("--sha256sum", "print hashes and keys, for 'sha256sum -c' at the top of the store")
    .example("optocam ls", "List every stored photo")
    .example("optocam ls --camera garden _12 --json", "Search one camera's")
    .example("optocam ls --to . --sha256sum | sha256sum -c --quiet", "In the store: check every photo")
    .action(async (text: string | undefined, options: SourceOptions & { sha256sum?: boolean }) => {
      if (options.sha256sum && io.options.json)
        throw new Failure("invalid", "--sha256sum is not JSON.", { hint: "Give only one of the two." });
      if (await ranSupervised(options.to)) return;
      const sources = await openSources(options, io);
      const list = new PhotoList(sources, ({ id, key }) => !text || id.includes(text) || key.includes(text));
      await (options.sha256sum ? printChecksums(io, list) : printPhotos(io, list, sources.redis));
    });
};
