import { withSmallHeap } from "../../cli/heap.ts";
import type { Output } from "../../cli/output.ts";
import type { Define } from "../../cli/program.ts";
import { unlessStopped } from "../../cli/signals.ts";
import { duration, wholeNumber } from "../../cli/values.ts";
import { Failure } from "../../core/failure.ts";
import { plural, printable } from "../../core/text.ts";
import { CardListing } from "../maintenance/prune/card.ts";
import { choosePhotos } from "../maintenance/prune/choose.ts";
import { deleteStored } from "../maintenance/prune/delete.ts";
import { putAllBack } from "../maintenance/prune/set-aside.ts";
import { checkStoreIsElsewhere } from "../maintenance/prune/store-location.ts";
import { ManifestKeeper } from "../manifest/keeper.ts";
import { inPages, type Photo, scan } from "../photos/scan.ts";
import { serverOf } from "../queue/server-info.ts";
import { ranSupervised } from "../stores/directory/supervisor.ts";
import { StallGuard } from "../stores/stall.ts";
import { isStoreError } from "../stores/store.ts";
import { size } from "./shared/format.ts";
import { printJsonList } from "./shared/json-list.ts";
import { type LocalCameraOptions, openLocalCamera, withLocalCamera } from "./shared/local-camera.ts";
import { byteSize, isSftp } from "./shared/options.ts";

interface Options extends LocalCameraOptions {
  keep: number;
  olderThan?: number;
  minFree?: number;
  sameDisk?: boolean;
  yes?: boolean;
}

async function prune(given: string | undefined, options: Options, io: Output): Promise<void> {
  const { yes = false } = options;
  const { folder, filter, store, queue, camera } = await openLocalCamera(given, options, io, "read");
  checkStoreIsElsewhere(folder, store, options.sameDisk ?? false);
  const policy = { keep: options.keep, olderThanMs: options.olderThan, minFreeBytes: options.minFree };
  const { now } = await serverOf(queue);
  const onProblem = (path: string, reason: string) => io.warn(`${path}: skipped: ${reason}`);
  const card = new CardListing(
    folder,
    scan(folder, { filter, onProblem, onFolder: yes ? putAllBack : undefined }),
  );
  const choice = await choosePhotos(queue, card, policy, now);
  const { pictures, sidecars, unstored } = choice;
  const deletable = pictures.length + sidecars.length;

  const isDeleted = new Uint8Array(card.count);
  const refused: { path: string; reason: string }[] = [];
  let deleted = 0;
  let bytes = yes ? 0 : choice.bytes;
  let failure: Failure | undefined;
  if (yes) {
    const show = await io.progress("Comparing");
    const report = (at: number, { path, size }: Photo, reason?: string) => {
      if (reason !== undefined) return void refused.push({ path, reason });
      isDeleted[at] = 1;
      bytes += size;
      show(`Comparing and deleting: ${++deleted}/${deletable}`);
    };
    await unlessStopped("Pruning was stopped.", async (stop) => {
      await deleteStored(queue, store, card, choice, report, stop);
      const guard = new StallGuard(store.label);
      await new ManifestKeeper({ queue, store, guard, camera, photoFolder: folder })
        .update(stop)
        .catch((error) => {
          if (!isStoreError(error)) throw error;
          io.note(`Redis keeps its records until the manifest can be written. ${error.message}`);
        });
    }).catch((error) => {
      io.note(`Deleted ${plural(deleted, "photo")} (${size(bytes)}) so far.`);
      failure = Failure.from(error);
      if (!io.options.json) throw failure;
    });
  }
  if (refused.length > 0) {
    const message = `${plural(refused.length, "photo")} could not be deleted safely.`;
    failure ??= new Failure("failed", message, { hint: "Run: optocam verify --repair" });
  }

  function* paths() {
    for (const chosen of [pictures, sidecars])
      for (const at of chosen) if (!yes || isDeleted[at]) yield card.path(at);
  }
  if (io.options.json) {
    const counts = { deleted, kept: card.count - deleted, dry_run: !yes, deletable, not_stored: unstored };
    const fields = { ...counts, bytes, refused };
    return printJsonList(io, "paths", inPages(paths(), 500), () => failure?.with(fields) ?? fields);
  }
  for (const page of yes || io.options.quiet ? [] : inPages(paths(), 500)) {
    io.line(page.map(printable).join("\n"));
    await io.stdout.drained();
  }
  const listed = yes ? deleted : deletable;
  const render = () =>
    [
      ...refused.map(({ path, reason }) => `Kept ${path}: ${reason}`),
      `${yes ? "Deleted" : "Would delete"} ${plural(listed, "photo")} (${size(bytes)}), keeping ${card.count - listed}.`,
      ...(unstored > 0
        ? [`${plural(unstored, "photo is", "photos are")} not known to be stored. Run: optocam sync`]
        : []),
      ...(!yes && listed > 0 ? ["Add --yes to go ahead."] : []),
    ]
      .map(printable)
      .join("\n");
  return failure ? io.fail(failure, { render }) : io.result({}, render);
}

export const define: Define = (command, io) => {
  withLocalCamera(command)
    .description(
      "Free the card, oldest photo first. A photo is deleted only if every limit allows it, and only after it and its stored copy have both been hashed just then. Without --yes, this only lists.",
    )
    .setting("--keep <count>", "keep this many of the newest; with 0 the camera's numbering restarts", {
      parse: wholeNumber(0, 1e9),
      fallback: "1",
    })
    .setting("--older-than <duration>", "only photos that were stored this long ago; a bare number is days", {
      parse: duration("d"),
    })
    .setting("--min-free <size>", "only until this much of the card is free", { parse: byteSize })
    .option("--same-disk", "allow a store on the same disk as the folder")
    .option("--yes", "delete")
    .example("optocam prune --keep 100", "List what could go")
    .example("optocam prune --older-than 30d --min-free 2G --yes --quiet", "From cron: keep 2 GB free")
    .action(async (given: string | undefined, options: Options) => {
      if (await ranSupervised(options.to)) return;
      const usesSsh = isSftp(options.to);
      await withSmallHeap(() => prune(given, options, io), { mayOptimise: false, usesSsh });
    });
};
