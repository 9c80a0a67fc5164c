import { existsSync } from "node:fs";
import { withSmallHeap } from "../../cli/heap.ts";
import type { Output } from "../../cli/output.ts";
import type { Define } from "../../cli/program.ts";
import { unlessStopped } from "../../cli/signals.ts";
import { Failure } from "../../core/failure.ts";
import type { Paint } from "../../core/paint.ts";
import { settingsOf } from "../../core/settings.ts";
import { plural, printable } from "../../core/text.ts";
import { defaultFolder, isSyncedHere } from "../local/folders.ts";
import { describeUnread, type UnreadRecords, unreadRecords } from "../maintenance/photo-sources.ts";
import { Verification } from "../maintenance/verify/camera.ts";
import { type VerifyFinding, VerifyReport } from "../maintenance/verify/copies.ts";
import { verifyStore } from "../maintenance/verify/store-only.ts";
import { Readiness } from "../photos/finished.ts";
import { resolveFolder } from "../photos/scan.ts";
import { cameraQueues } from "../queue/fleet.ts";
import { ranSupervised } from "../stores/directory/supervisor.ts";
import { fitTable } from "./shared/listing.ts";
import {
  type LocalCameraOptions,
  openCameraStore,
  openLocalCamera,
  withLocalCamera,
} from "./shared/local-camera.ts";
import { storeOf, withSettle } from "./shared/options.ts";
import { hasRedis } from "./shared/photo-sources.ts";

interface Options extends LocalCameraOptions {
  repair?: boolean;
  storeOnly?: boolean;
  settle: number;
}

/** What was compared. */
interface Checked {
  store: string;
  redis: string | null;
  folder: string | null;
  /** Records in the manifests of the camera's other stores. */
  unread: UnreadRecords[];
}

const MOST_ROWS = 100;

/** A laptop may have a `~/photos` of its own, which is no camera's. */
async function hasPhotoFolder(given: string | undefined, options: Options): Promise<boolean> {
  if (given !== undefined || options.repair || settingsOf("optocam").OPTOCAM_DIR) return true;
  const folder = defaultFolder();
  return existsSync(folder) && ((await hasRedis(options)) || isSyncedHere(resolveFolder(folder)));
}

async function checkCamera(
  given: string | undefined,
  options: Options,
  io: Output,
  report: VerifyReport,
): Promise<Checked> {
  const { repair = false } = options;
  const local =
    repair || (await hasRedis(options))
      ? await openLocalCamera(given, options, io, repair ? "write" : "read")
      : { ...(await openCameraStore(given, options, "read")), queue: undefined };
  const { queue, camera, folder, store } = local;
  const sameNameQueues = async () =>
    (queue ? await cameraQueues({ ...queue, stream: options.stream }) : []).filter(
      (other) => other.camera?.name === camera.name && other.camera.id !== camera.id,
    );
  const readiness = new Readiness(folder, options.settle);
  await withSmallHeap(() => new Verification({ ...local, sameNameQueues, readiness, repair, report }).run());
  const unread = await unreadRecords(queue ? [queue] : [], store, true);
  return { store: store.label, redis: queue?.redis.label ?? null, folder, unread };
}

async function checkStore(options: Options, io: Output, report: VerifyReport): Promise<Checked> {
  const onWarning = (text: string) => io.warn(text);
  const sources = { cameras: [], to: storeOf(options), camera: options.camera, onWarning };
  return {
    store: await withSmallHeap(() => verifyStore(sources, report)),
    redis: null,
    folder: null,
    unread: [],
  };
}

function earlierStoreLines(photos: VerifyReport["inEarlierStores"]): string[] {
  if (photos.length === 0) return [];
  return [
    `${plural(photos.length, "photo is", "photos are")} only in an earlier store, which was not checked:`,
    ...photos.slice(0, MOST_ROWS).map(({ key, store }) => printable(`  ${key} (stored at ${store})`)),
    ...(photos.length > MOST_ROWS ? [`  … and ${photos.length - MOST_ROWS} more. --json has them all.`] : []),
    "Copy what is listed into this store and run 'optocam verify --repair', or give it up with 'optocam forget KEY'.",
  ];
}

function hintFor(counts: Record<VerifyFinding["kind"], number>, repair: boolean, hasFolder: boolean): string {
  if (repair && counts.unreadable > 0)
    return "Mend what keeps these from being read or stored, and run it again.";
  if (repair)
    return "The folder has no good copy of these. Restore them from a backup, or give them up with: optocam forget KEY";
  const first =
    counts.missing > 0 ? " (but first, for a photo that you deleted on purpose: optocam forget KEY)" : "";
  return `${hasFolder ? "Run" : "On the camera, run"}: optocam verify --repair${first}`;
}

function printReport(io: Output, report: VerifyReport, { unread, ...where }: Checked, repair: boolean) {
  const { checked, waiting, findings, inEarlierStores, dated, undated, notInManifest } = report;
  const archived = report.archivedKeys.size;
  const left = findings.filter(({ repaired }) => !repaired);
  const count = (kind: VerifyFinding["kind"]) => findings.filter((finding) => finding.kind === kind).length;
  const counts = {
    missing: count("missing"),
    corrupt: count("corrupt"),
    unindexed: count("unindexed"),
    unreadable: count("unreadable"),
  };
  const repaired = findings.length - left.length;
  const fields = {
    ...{ checked, ...counts, repaired, archived, dated, undated, waiting, findings },
    ...{ in_earlier_stores: inEarlierStores, not_in_manifest: notInManifest, ...where },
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
      findings.length > rows.length && `… and ${findings.length - rows.length} more. --json has them all.`,
      `Checked ${plural(checked, "photo")} in ${printable(where.store)}: ${totals.join(", ") || "all intact"}.`,
      !where.folder && "They were compared with the store's manifest. No photo folder was read.",
      notInManifest > 0 &&
        `${plural(notInManifest, "file there is", "files there are")} in no manifest, and went unchecked. A sync or 'optocam verify --repair' on the camera adds them.`,
      ...earlierStoreLines(inEarlierStores),
      ...unread.map((records) => printable(describeUnread(records))),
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
  const hint = hintFor(counts, repair, where.folder !== null);
  return io.fail(new Failure("failed", `Found ${plural(left.length, "fault")}.`, { fields, hint }), {
    render,
  });
}

export const define: Define = (command, io) => {
  withSettle(withLocalCamera(command))
    .description(
      "Read every photo in the folder and every stored copy, and compare them with each other and with their records. On a machine that is no camera, check the store against its manifest. Nothing in the folder or the store is ever replaced.",
    )
    .option(
      "--repair",
      "send what is missing, put a good copy beside a corrupt one, give copies their photos' dates, and rebuild the records",
    )
    .option("--store-only", "read no folder and no Redis; check every camera's photos, or those of --camera")
    .example("optocam verify ~/photos --to /mnt/nas/photos", "Check that every photo is stored intact")
    .example("optocam verify --to s3://bucket/photos", "From a laptop: check the store alone")
    .example("optocam verify --repair", "Mend what can be mended")
    .action(async (given: string | undefined, options: Options) => {
      const { repair = false, storeOnly } = options;
      if (storeOnly && (repair || given !== undefined)) {
        throw new Failure("invalid", "--store-only takes no folder and no --repair.", {
          hint: "Repair on the camera, which has the photos.",
        });
      }
      if (await ranSupervised(options.to)) return;
      const isCamera = !storeOnly && (await hasPhotoFolder(given, options));
      const show = await io.progress("Verifying");
      const report = new VerifyReport((count) => show(`Verifying: ${count} checked`));
      const checked = await unlessStopped("The check was stopped before its end.", () =>
        isCamera ? checkCamera(given, options, io, report) : checkStore(options, io, report),
      );
      await printReport(io, report, checked, repair);
    });
};
