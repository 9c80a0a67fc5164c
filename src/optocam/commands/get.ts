import { createReadStream, existsSync, mkdtempSync, renameSync, rmSync, statSync, utimesSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import type { Output } from "../../cli/output.ts";
import type { Define } from "../../cli/program.ts";
import { unlessStopped } from "../../cli/signals.ts";
import { Failure } from "../../core/failure.ts";
import { printable } from "../../core/text.ts";
import { download, explainSaveError } from "../maintenance/download.ts";
import { fetchSettings } from "../maintenance/find-image.ts";
import { findStored } from "../maintenance/find-stored.ts";
import { hashPhoto } from "../photos/reading.ts";
import { photoAt } from "../photos/scan.ts";
import type { StoredPhoto } from "../queue/stored-photos.ts";
import { ranSupervised } from "../stores/directory/supervisor.ts";
import { withFleet } from "./shared/cameras.ts";
import { isoTime, size } from "./shared/format.ts";
import { withCache, withStore } from "./shared/options.ts";
import { openSources, type SourceOptions } from "./shared/photo-sources.ts";

interface Options extends SourceOptions {
  output?: string;
  cacheTtl?: number;
  cacheSize: number;
}

/** The photo's own name in `folder`, unless something else has it. */
async function ownName(image: StoredPhoto, folder: string): Promise<string> {
  const path = resolve(folder, basename(image.key));
  const present = photoAt(path);
  if (!existsSync(path) || (present && (await hashPhoto(present)) === image.sha256)) return path;
  throw new Failure("invalid", `${path} exists, and is not this photo.`, {
    hint: "Name a file with --output.",
  });
}

async function targetOf(image: StoredPhoto, output: string): Promise<string> {
  const stats = explainSaveError(() => statSync(output, { throwIfNoEntry: false }));
  if (stats?.isDirectory()) return ownName(image, output);
  if (!stats || stats.isFile()) return resolve(output);
  throw new Failure("invalid", `${output} is not a file or a folder.`, {
    hint: "For stdout, give --output -",
  });
}

async function get(text: string, options: Options, io: Output): Promise<void> {
  const output = options.output ?? (io.options.json || io.stdout.isTerminal ? "." : "-");
  if (output === "-" && (io.options.json || io.stdout.isTerminal)) {
    throw new Failure("invalid", "A photo cannot share stdout with a terminal or with --json.", {
      hint: "Give --output a file.",
    });
  }
  const { queue, photo: image } = await findStored(await openSources(options, io), text);
  const { cacheMs, lastStore } = await fetchSettings(queue, image, options.cacheTtl);
  const target = output === "-" ? undefined : await targetOf(image, output);
  const scratch = explainSaveError(() => mkdtempSync(join(target ? dirname(target) : tmpdir(), ".optocam-")));
  process.once("exit", () => rmSync(scratch, { recursive: true, force: true }));
  const temp = join(scratch, "photo");
  const cache = { ttlMs: cacheMs, budgetBytes: options.cacheSize };
  const onNote = (text: string) => io.note(text);
  const source = await download(queue, image, temp, { to: options.to, lastStore, cache, onNote });
  if (target) {
    const { taken_at } = image;
    if (taken_at !== undefined) explainSaveError(() => utimesSync(temp, new Date(), new Date(taken_at)));
    explainSaveError(() => renameSync(temp, target));
    const fields = {
      image_id: image.id,
      version: image.version ?? null,
      key: image.key,
      taken_at: isoTime(taken_at),
      source,
      path: target,
      size: image.size,
      sha256: image.sha256,
    };
    return io.result(fields, () => `Saved ${printable(target)} (${size(image.size)}) from the ${source}.`);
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
      "<image>",
      "a key as ls prints it; or an image ID or a path below the photo folder, for the current version",
    )
    .setting(
      "-o, --output <path>",
      "a file, a folder, or - for stdout (default: stdout if it is redirected, else the current folder)",
    )
    .example("optocam get Optocamzero_7.jpg", "Save a photo in the current folder")
    .example(
      "optocam get garden/Optocamzero_7.jpg --redis redis://nas > preview.jpg",
      "A preview, from another machine",
    )
    .action(async (text: string, options: Options) => {
      if (await ranSupervised(options.to)) return;
      await unlessStopped("The download was stopped.", () => get(text, options, io));
    });
};
