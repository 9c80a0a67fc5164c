import { hash } from "node:crypto";
import {
  createReadStream,
  existsSync,
  mkdtempSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, parse, resolve } from "node:path";
import { withSmallHeap } from "../../cli/heap.ts";
import type { Output } from "../../cli/output.ts";
import type { Define } from "../../cli/program.ts";
import { unlessStopped } from "../../cli/signals.ts";
import { Failure } from "../../core/failure.ts";
import { printable } from "../../core/text.ts";
import { download, explainSaveError } from "../maintenance/download.ts";
import { downloadSettings } from "../maintenance/find-image.ts";
import { bytesOf, type FoundPreview, newestPreview, pickPreview } from "../maintenance/find-preview.ts";
import { findStored } from "../maintenance/find-stored.ts";
import { dateOf, latestStored } from "../maintenance/latest-photo.ts";
import type { PhotoSources } from "../maintenance/photo-sources.ts";
import { hashPhoto } from "../photos/reading.ts";
import { photoAt } from "../photos/scan.ts";
import { ranSupervised } from "../stores/directory/supervisor.ts";
import { openFleet, withFleet } from "./shared/cameras.ts";
import { isoTime, size } from "./shared/format.ts";
import { withCache, withStore } from "./shared/options.ts";
import { openSources, type SourceOptions } from "./shared/photo-sources.ts";

interface Options extends SourceOptions {
  output?: string;
  latest?: boolean;
  preview?: boolean;
  cacheTtl?: number;
  cacheSize: number;
}

/** A photo or a preview, and how to get it. */
interface Wanted {
  name: string;
  fields: { image_id: string; version: number | null; key: string | null; size: number; sha256: string };
  takenAt: number | undefined;
  /** Gives where it came from. */
  saveTo(path: string): Promise<string>;
}

async function wantPhoto(sources: PhotoSources, text: string, options: Options, io: Output): Promise<Wanted> {
  const { queue, photo } = await findStored(sources, text);
  const { cacheMs, lastStore } = await downloadSettings(queue, photo, options.cacheTtl);
  const cache = { ttlMs: cacheMs, budgetBytes: options.cacheSize };
  const { id: image_id, version = null, key, size, sha256 } = photo;
  return {
    name: basename(key),
    fields: { image_id, version, key, size, sha256 },
    takenAt: photo.taken_at,
    saveTo: (path) =>
      download(queue, photo, path, { to: options.to, lastStore, cache, onNote: (note) => io.note(note) }),
  };
}

async function wantPreview(preview: FoundPreview): Promise<Wanted> {
  const jpeg = await bytesOf(preview);
  const { imageId: image_id, version, takenAt } = preview;
  return {
    name: `${parse(preview.name).name}.preview.jpg`,
    fields: {
      image_id,
      version,
      key: null,
      size: jpeg.length,
      sha256: hash("sha256", jpeg),
    },
    takenAt,
    async saveTo(path) {
      explainSaveError(() => writeFileSync(path, jpeg));
      return "preview";
    },
  };
}

/** The newest photo: whole if it can be had, and otherwise its preview. */
async function wantLatest(given: PhotoSources, options: Options, io: Output): Promise<Wanted> {
  const [{ stored, storeFault }, preview] = await Promise.all([
    latestStored(given),
    newestPreview(given.cameras),
  ]);
  const sources = storeFault ? { ...given, to: undefined } : given;
  const previewBecause = (found: FoundPreview, reason: string) => {
    io.note(`This is a preview, since ${reason}`);
    return wantPreview(found);
  };
  const isOfStored = stored?.id === preview?.imageId && stored?.version === preview?.version;
  if (preview && !isOfStored && (!stored || preview.takenAt > dateOf(stored)))
    return previewBecause(preview, "the photo is not stored yet.");
  if (preview && isOfStored && !sources.to && !stored?.cached) {
    const reason = storeFault
      ? `the store is out of reach. ${storeFault.message}`
      : "no store was named with --to.";
    return previewBecause(preview, reason);
  }
  if (storeFault && !stored?.cached) throw storeFault;
  if (stored) return wantPhoto(sources, stored.key, options, io);
  throw new Failure("invalid", "No photo has been stored yet.", { hint: "See: optocam status" });
}

async function want(text: string | undefined, options: Options, io: Output): Promise<Wanted> {
  if (options.preview) return wantPreview(await pickPreview((await openFleet(options, io)).cameras, text));
  const sources = await openSources(options, io);
  return text === undefined ? wantLatest(sources, options, io) : wantPhoto(sources, text, options, io);
}

/** The photo's own name in `folder`, unless something else has it. */
async function ownName({ name, fields }: Wanted, folder: string): Promise<string> {
  const path = resolve(folder, name);
  const present = photoAt(path);
  if (!existsSync(path) || (present && (await hashPhoto(present)) === fields.sha256)) return path;
  throw new Failure("invalid", `${path} exists, and is not this photo.`, {
    hint: "Name a file with --output.",
  });
}

async function targetOf(wanted: Wanted, output: string): Promise<string> {
  const stats = explainSaveError(() => statSync(output, { throwIfNoEntry: false }));
  if (stats?.isDirectory()) return ownName(wanted, output);
  if (!stats || stats.isFile()) return resolve(output);
  throw new Failure("invalid", `${output} is not a file or a folder.`, {
    hint: "For stdout, give --output -",
  });
}

async function get(text: string | undefined, options: Options, io: Output): Promise<void> {
  const output = options.output ?? (io.options.json || io.stdout.isTerminal ? "." : "-");
  if (output === "-" && (io.options.json || io.stdout.isTerminal)) {
    throw new Failure("invalid", "A photo cannot share stdout with a terminal or with --json.", {
      hint: "Give --output a file.",
    });
  }
  const wanted = await want(text, options, io);
  const target = output === "-" ? undefined : await targetOf(wanted, output);
  const scratch = explainSaveError(() => mkdtempSync(join(target ? dirname(target) : tmpdir(), ".optocam-")));
  process.once("exit", () => rmSync(scratch, { recursive: true, force: true }));
  const temp = join(scratch, "photo");
  const source = await wanted.saveTo(temp);
  if (target) {
    const { takenAt, fields } = wanted;
    if (takenAt !== undefined) explainSaveError(() => utimesSync(temp, new Date(), new Date(takenAt)));
    explainSaveError(() => renameSync(temp, target));
    return io.result(
      { ...fields, taken_at: isoTime(takenAt), source, path: target },
      () =>
        `Saved ${printable(target)} (${size(fields.size)}) from the ${source === "preview" ? "cache" : source}.`,
    );
  }
  for await (const chunk of createReadStream(temp)) {
    io.stdout.write(chunk);
    await io.stdout.drained();
  }
}

export const define: Define = (command, io) => {
  withCache(
    withStore(withFleet(command)),
    "how long to cache a photo read from the store (default: as the worker does)",
  )
    .description(
      "Get a photo from the cache, or else from the store, which refills the cache. Its hash is checked before any of it is handed over, and a saved file gets the photo's date.",
    )
    .argument(
      "[image]",
      "a key as ls prints it; or an image ID or a path below the photo folder, for the current version",
    )
    .option("--latest", "the newest photo; its preview if the whole is not stored yet, or out of reach")
    .option("--preview", "the small picture that a worker with --previews sent ahead")
    .setting(
      "-o, --output <path>",
      "a file, a folder, or - for stdout (default: stdout if it is redirected, else the current folder)",
    )
    .example("optocam get Optocamzero_7.jpg", "Save a photo in the current folder")
    .example(
      "optocam get --latest --preview --redis redis://nas > preview.jpg",
      "The newest preview, from another machine",
    )
    .action(async (text: string | undefined, options: Options) => {
      if (Boolean(options.latest) === (text !== undefined))
        throw new Failure("invalid", "Name one photo, or give --latest.", { hint: "See: optocam ls" });
      if (!options.preview && (await ranSupervised(options.to))) return;
      await unlessStopped("The download was stopped.", () => withSmallHeap(() => get(text, options, io)));
    });
};
