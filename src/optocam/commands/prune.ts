import { withSmallHeap } from "../../cli/heap.ts";
import type { Define } from "../../cli/program.ts";
import { unlessStopped } from "../../cli/signals.ts";
import { duration, wholeNumber } from "../../cli/values.ts";
import { Failure } from "../../core/failure.ts";
import { plural, printable } from "../../core/text.ts";
import { choosePhotos } from "../maintenance/prune/choose.ts";
import { deleteStored } from "../maintenance/prune/delete.ts";
import { putAllBack } from "../maintenance/prune/set-aside.ts";
import { checkStoreIsElsewhere } from "../maintenance/prune/store-location.ts";
import { type Photo, scan } from "../photos/scan.ts";
import { serverOf } from "../queue/server-info.ts";
import { ranSupervised } from "../stores/directory/supervisor.ts";
import { size } from "./shared/format.ts";
import { type LocalCameraOptions, openLocalCamera, withLocalCamera } from "./shared/local-camera.ts";
import { byteSize } from "./shared/options.ts";

interface Options extends LocalCameraOptions {
  keep: number;
  olderThan?: number;
  minFree?: number;
  sameDisk?: boolean;
  yes?: boolean;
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
      const { folder, filter, store, queue } = await openLocalCamera(given, options, io, "read");
      checkStoreIsElsewhere(folder, store, options.sameDisk ?? false);
      const policy = { keep: options.keep, olderThanMs: options.olderThan, minFreeBytes: options.minFree };
      const { now } = await serverOf(queue);
      const { total, chosen, unstored } = await withSmallHeap(async () => {
        const photos = [
          ...scan(folder, {
            filter,
            onProblem: (path, reason) => io.warn(`${path}: skipped: ${reason}`),
            onFolder: options.yes ? putAllBack : undefined,
          }),
        ];
        return { total: photos.length, ...(await choosePhotos(queue, folder, photos, policy, now)) };
      });
      const deleted: Photo[] = [];
      const refused: { path: string; reason: string }[] = [];
      const listed = options.yes ? deleted : chosen.map(({ photo }) => photo);
      const bytes = () => listed.reduce((sum, photo) => sum + photo.size, 0);
      const fields = () => ({
        ...{ deleted: deleted.length, kept: total - deleted.length, dry_run: !options.yes },
        ...{
          deletable: chosen.length,
          not_stored: unstored,
          bytes: bytes(),
          paths: listed.map(({ path }) => path),
          refused,
        },
      });
      if (options.yes) {
        const show = await io.progress("Comparing");
        const report = (photo: Photo, reason?: string) => {
          if (reason === undefined) deleted.push(photo);
          else refused.push({ path: photo.path, reason });
          show(`Comparing and deleting: ${deleted.length}/${chosen.length}`);
        };
        await unlessStopped("Pruning was stopped.", (stop) =>
          withSmallHeap(() => deleteStored(queue, store, chosen, report, stop)),
        ).catch((error) => {
          io.note(`Deleted ${plural(deleted.length, "photo")} (${size(bytes())}) so far.`);
          throw Failure.from(error).with(fields());
        });
      }
      const render = () =>
        [
          ...(options.yes
            ? refused.map(({ path, reason }) => `Kept ${path}: ${reason}`)
            : listed.map(({ path }) => path)),
          `${options.yes ? "Deleted" : "Would delete"} ${plural(listed.length, "photo")} (${size(bytes())}), keeping ${total - listed.length}.`,
          ...(unstored > 0
            ? [`${plural(unstored, "photo is", "photos are")} not known to be stored. Run: optocam sync`]
            : []),
          ...(!options.yes && listed.length > 0 ? ["Add --yes to go ahead."] : []),
        ]
          .map(printable)
          .join("\n");
      if (refused.length === 0) return io.result(fields(), render);
      const message = `${plural(refused.length, "photo")} could not be deleted safely.`;
      return io.fail(
        new Failure("failed", message, { fields: fields(), hint: "Run: optocam verify --repair" }),
        { render },
      );
    });
};
