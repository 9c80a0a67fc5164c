import { withSmallHeap } from "../../cli/heap.ts";
import type { Define } from "../../cli/program.ts";
import { unlessStopped } from "../../cli/signals.ts";
import { Failure } from "../../core/failure.ts";
import type { Paint } from "../../core/paint.ts";
import { plural, printable } from "../../core/text.ts";
import { Verification, type VerifyFinding } from "../maintenance/verify.ts";
import { Readiness } from "../photos/finished.ts";
import { cameraQueues } from "../queue/fleet.ts";
import { ranSupervised } from "../stores/directory/supervisor.ts";
import { fitTable } from "./shared/listing.ts";
import { type LocalCameraOptions, openLocalCamera, withLocalCamera } from "./shared/local-camera.ts";
import { withSettle } from "./shared/options.ts";

const MOST_ROWS = 100;

function earlierStoreLines(photos: Verification["inEarlierStores"]): string[] {
  if (photos.length === 0) return [];
  return [
    `${plural(photos.length, "photo is", "photos are")} only in an earlier store, which was not checked:`,
    ...photos.slice(0, MOST_ROWS).map(({ key, store }) => printable(`  ${key} (stored at ${store})`)),
    ...(photos.length > MOST_ROWS ? [`  … and ${photos.length - MOST_ROWS} more. --json has them all.`] : []),
    "Copy what is listed into this store and run 'optocam verify --repair', or give it up with 'optocam forget KEY'.",
  ];
}

export const define: Define = (command, io) => {
  withSettle(withLocalCamera(command))
    .description(
      "Read every photo in the folder and every stored copy, and compare them with each other and with the index. Nothing in the folder or the store is ever replaced.",
    )
    .option(
      "--repair",
      "send what is missing, put a good copy beside a corrupt one, give copies their photos' dates, and rebuild the index",
    )
    .example("optocam verify ~/photos --to /mnt/nas/photos", "Check that every photo is stored intact")
    .example("optocam verify --repair", "Mend what can be mended")
    .action(
      async (
        given: string | undefined,
        options: LocalCameraOptions & { repair?: boolean; settle: number },
      ) => {
        if (await ranSupervised(options.to)) return;
        const { repair = false } = options;
        const local = await openLocalCamera(given, options, io, repair ? "write" : "read");
        const show = await io.progress("Verifying");
        const readiness = new Readiness(local.folder, options.settle);
        const sameNameQueues = (
          repair ? await cameraQueues({ ...local.queue, stream: options.stream }) : []
        ).filter(({ camera }) => camera?.name === local.camera.name && camera.id !== local.camera.id);
        const verification = new Verification({
          ...local,
          sameNameQueues,
          readiness,
          repair,
          onChecked: (count) => show(`Verifying: ${count} checked`),
        });
        await unlessStopped("The check was stopped before its end.", () =>
          withSmallHeap(() => verification.run()),
        );
        const { checked, archived, waiting, findings, inEarlierStores } = verification;
        const { dated, undated } = verification.dates;
        const left = findings.filter(({ repaired }) => !repaired);
        const count = (kind: VerifyFinding["kind"]) =>
          findings.filter((finding) => finding.kind === kind).length;
        const counts = {
          missing: count("missing"),
          corrupt: count("corrupt"),
          unindexed: count("unindexed"),
          unreadable: count("unreadable"),
        };
        const repaired = findings.length - left.length;
        const fields = {
          checked,
          ...counts,
          repaired,
          archived,
          dated,
          undated,
          waiting,
          findings,
          in_earlier_stores: inEarlierStores,
          store: local.store.label,
          redis: local.queue.redis.label,
        };
        const render = (paint: Paint) => {
          const shown = [...left, ...findings.filter((finding) => finding.repaired)].slice(0, MOST_ROWS);
          const rows = shown.map(({ kind, name, reason, repaired }) => [
            repaired ? `${kind}, repaired` : kind,
            printable(name),
            printable(reason),
          ]);
          const totals = Object.entries({ ...counts, repaired, "still being written": waiting }).flatMap(
            ([name, n]) => (n > 0 ? `${n} ${name}` : []),
          );
          return [
            rows.length > 0 && fitTable(paint, ["FAULT", "PHOTO", "WHY"], rows, io.stdout.columns),
            findings.length > rows.length &&
              `… and ${findings.length - rows.length} more. --json has them all.`,
            `Checked ${plural(checked, "photo")} in ${printable(local.store.label)}: ${totals.join(", ") || "all intact"}.`,
            ...earlierStoreLines(inEarlierStores),
            archived > 0 &&
              `${plural(archived, "copy is", "copies are")} archived, and could not be read: only what the store says of each was checked.`,
            dated > 0 && `Gave ${plural(dated, "copy its", "copies their")} date back.`,
            undated > 0 &&
              `The store would not change the date of ${plural(undated, "copy", "copies")}. 'optocam ls' has the dates.`,
          ]
            .filter(Boolean)
            .join("\n");
        };
        if (left.length === 0) return io.result(fields, render);
        let hint = "Run: optocam verify --repair";
        if (counts.missing > 0)
          hint += " (but first, for a photo that you deleted on purpose: optocam forget KEY)";
        if (repair && counts.unreadable > 0)
          hint = "Mend what keeps these from being read or stored, and run it again.";
        else if (repair)
          hint =
            "The folder has no good copy of these. Restore them from a backup, or give them up with: optocam forget KEY";
        return io.fail(new Failure("failed", `Found ${plural(left.length, "fault")}.`, { fields, hint }), {
          render,
        });
      },
    );
};
