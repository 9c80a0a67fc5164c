import { createReadStream, existsSync, mkdtempSync, renameSync, rmSync, statSync, utimesSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import type { Output } from "../../cli/output.ts";
import type { Define } from "../../cli/program.ts";
import { unlessStopped } from "../../cli/signals.ts";
import { Failure } from "../../core/failure.ts";
import { printable } from "../../core/text.ts";
import { explainSaveError, fromCache, fromStore } from "../maintenance/download.ts";
import { hashPhoto } from "../photos/reading.ts";
import { photoAt } from "../photos/scan.ts";
import { cachePhoto } from "../queue/cache.ts";
import { RedisFault } from "../queue/redis/connection.ts";
import type { StoredPhoto } from "../queue/stored-photos.ts";
import { ranSupervised } from "../stores/directory/supervisor.ts";
import { openStore } from "../stores/open.ts";
import { type FleetOptions, withFleet } from "./shared/cameras.ts";
import { isoTime, size } from "./shared/format.ts";
import { withCache, withStore } from "./shared/options.ts";
import { openImage } from "./shared/stored-image.ts";

interface Options extends FleetOptions {
  to?: string;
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
  const { queue, image, cacheMs, lastStore } = await openImage(text, options, io);
  const target = output === "-" ? undefined : await targetOf(image, output);
  const scratch = explainSaveError(() => mkdtempSync(join(target ? dirname(target) : tmpdir(), ".optocam-")));
  process.once("exit", () => rmSync(scratch, { recursive: true, force: true }));
  const temp = join(scratch, "photo");
  const source = (await fromCache(queue, image, temp)) ? "cache" : "store";
  if (source === "store") {
    if (!options.to) {
      const hint = `Give --to the store${lastStore ? ` (the camera's is ${lastStore})` : ""}, or ask the camera with 'optocam refresh'.`;
      throw new Failure("invalid", `${image.id} is not in the cache, and no store was named.`, { hint });
    }
    const camera = image.key.split("/")[0] ?? "";
    await fromStore(await openStore(options.to, { camera, writer: "get", access: "read" }), image, temp);
    const copy = {
      ...{ imageId: image.id, sha256: image.sha256, size: image.size },
      ttlMs: cacheMs,
      budgetBytes: options.cacheSize,
    };
    if (cacheMs > 0) {
      await cachePhoto(queue, copy, createReadStream(temp, { highWaterMark: 128 * 1024 })).catch((error) => {
        if (!(error instanceof RedisFault)) throw error;
        io.note(`The cache was not refilled. ${error.message}`);
      });
    }
  }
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
