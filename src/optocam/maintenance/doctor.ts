import { plural } from "../../core/text.ts";
import { isNearlyFull, spaceOf } from "../local/card.ts";
import type { PhotoFilter } from "../photos/filter.ts";
import { reasonUnreadable } from "../photos/reading.ts";
import { pathBelow, resolveFolder, scan, UNREADABLE_HINT } from "../photos/scan.ts";
import type { Queue } from "../queue/script.ts";
import { serverOf } from "../queue/server-info.ts";
import { isFolderToMake } from "../sources/folder.ts";
import type { SourceOptions } from "../sources/open.ts";
import { StallGuard } from "../stores/stall.ts";
import type { Store } from "../stores/store.ts";
import { checkCamera } from "./camera-check.ts";
import { type Check, type CheckResult, check, failed, MOST_NAMED, ok, warning } from "./check.ts";
import { isOnSameDisk } from "./prune/store-location.ts";

/** Servers limit uploads, nginx to 1 MB by default, so the test file is as large as a photo. */
const PHOTO_BYTES = 3.5e6;
const CLOCK_TOLERANCE_MS = 60_000;
/** A clock before this has never been set. */
const EARLIEST = Date.UTC(2026, 0);

export interface DoctorInput {
  folder: string;
  filter: PhotoFilter;
  source?: SourceOptions | undefined;
  /** False if fetching is the whole job, which needs no Redis either. */
  usesStore: boolean;
  isRedisPrivate: boolean;
  previews: boolean;
  /** Undefined where a private Redis has yet to be made. */
  connect(): Promise<Queue | undefined>;
  /** Throws unless a sync could write there. */
  checkPermissions(queue: Queue): Promise<void>;
  openStore(folder: string | undefined): Promise<Store>;
  size(bytes: number): string;
}

/** One warning for each reason to skip, with the first few names. */
function skippedWarnings(skipped: Map<string, string[]>): CheckResult[] {
  return [...skipped].map(([reason, names]) => {
    const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
    const detail = `Skipped ${names.slice(0, MOST_NAMED).join(", ")}${more}: ${reason}`;
    return warning(detail, "'optocam sync --dry-run' lists all that is sent and skipped.");
  });
}

/** Runs every check, whichever others fail. */
export async function runChecks({ size, ...input }: DoctorInput): Promise<Check[]> {
  let folder: string | undefined;
  let directory: string | undefined;
  let newestMs = 0;
  let redisAheadMs: number | undefined;

  const folderChecks = await check("folder", () => {
    if (input.source && isFolderToMake(input.folder)) return [ok(`the first sync will make ${input.folder}`)];
    const root = resolveFolder(input.folder);
    folder = root;
    const problems: CheckResult[] = [];
    const skipped = new Map<string, string[]>();
    const onProblem = (path: string, reason: string) =>
      problems.push(failed(`${path}: ${reason}`, UNREADABLE_HINT));
    const onSkipped = (path: string, reason: string) => {
      if (!skipped.has(reason)) skipped.set(reason, []);
      skipped.get(reason)?.push(pathBelow(root, path));
    };
    let count = 0;
    let bytes = 0;
    for (const photo of scan(root, { filter: input.filter, onProblem, onSkipped })) {
      count++;
      bytes += photo.size;
      newestMs = Math.max(newestMs, photo.mtimeMs);
      const reason = reasonUnreadable(photo);
      if (reason) onProblem(photo.path, reason);
    }
    return [
      ok(`${root} holds ${plural(count, "photo")} (${size(bytes)})`),
      ...problems.slice(0, MOST_NAMED),
      ...skippedWarnings(skipped),
    ];
  });

  const { source } = input;
  const cameraChecks = source ? check("camera", () => checkCamera(source, input.folder, input.filter)) : [];

  const redisChecks = check("redis", async () => {
    if (!input.usesStore) return [];
    const queue = await input.connect();
    if (!queue) return [ok("the first sync will start a private redis-server")];
    const { version, warnings, now } = await serverOf(queue, { isPrivate: input.isRedisPrivate });
    redisAheadMs = now - Date.now();
    const [major = 7, minor = 0] = version?.split(".").map(Number) ?? [];
    const detail = `${queue.redis.label}, version ${version ?? "unknown"}`;
    if (major * 100 + minor < 602) return [failed(detail, "optocam needs Redis 6.2 or later.")];
    await input.checkPermissions(queue);
    return [
      ok(warnings.length > 0 ? detail : `${detail}, persistent, no eviction`),
      ...warnings.map(({ message, hint }) => warning(message, hint)),
    ];
  });

  const storeChecks = check("store", async () => {
    if (!input.usesStore) return [];
    const store = await input.openStore(folder);
    const guard = new StallGuard(store.label);
    const warnings = await guard.run((transfer) => store.examine(transfer, PHOTO_BYTES));
    directory = store.directory;
    const results = [
      ok(`${store.label} took a file, gave it back and removed it`),
      ...warnings.map(({ message, hint }) => warning(message, hint)),
    ];
    if (!folder || !isOnSameDisk(folder, store)) return results;
    return [
      ...results,
      warning("It is on the same disk as the photos, so it is no second copy.", "Is it mounted?"),
    ];
  });
  const remote = (await Promise.all([cameraChecks, redisChecks, storeChecks])).flat();

  const previewChecks = await check("previews", async () => {
    if (!input.previews || !input.usesStore) return [];
    await (await import("../photos/make-preview.ts")).checkPreviewPrograms();
    return [ok("djpeg, cjpeg and jpegtran work")];
  });

  const spaceChecks = await check("space", () =>
    Object.entries({ "photo folder": folder, store: directory }).flatMap(([what, path]) => {
      if (!path) return [];
      const space = spaceOf(path);
      const detail = `${size(space.free_bytes)} free in the ${what}`;
      return !isNearlyFull(space)
        ? ok(detail)
        : warning(detail, path === folder ? "See: optocam prune" : "Free some space there.");
    }),
  );

  const clockChecks = await check("clock", () => {
    const hint =
      "No photo is lost by this, but ages are wrong and S3 may refuse. Turn on time sync: timedatectl set-ntp true";
    const now = new Date().toISOString();
    if (Date.now() < EARLIEST) return [warning(`It reads ${now}, so it has not been set.`, hint)];
    const apart = Math.abs(redisAheadMs ?? 0);
    if (apart > CLOCK_TOLERANCE_MS)
      return [warning(`It is ${Math.round(apart / 1000)} s off Redis's.`, hint)];
    if (newestMs > Date.now() + CLOCK_TOLERANCE_MS)
      return [warning(`It reads ${now}, which is before the newest photo's date.`, hint)];
    return [ok(redisAheadMs === undefined ? now : `${now}, in step with Redis`)];
  });
  return [...folderChecks, ...remote, ...previewChecks, ...spaceChecks, ...clockChecks];
}
