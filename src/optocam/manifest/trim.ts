// Drops from Redis the records of photos that have left the card, except the most recent.
import { existsSync } from "node:fs";
import { crc32 } from "node:zlib";
import type { Camera } from "../local/camera.ts";
import { objects, type StoredObject } from "../queue/catalog.ts";
import {
  arrivedFiles,
  dropFiles,
  dropRecords,
  manifestState,
  setManifestState,
} from "../queue/manifest-state.ts";
import type { Queue } from "../queue/script.ts";
import { scannedId } from "../queue/stored-photos.ts";
import { KEPT_RECORDS, PIECE_RECORDS, TRIM_STEP } from "./due.ts";
import type { ManifestFolder } from "./folder.ts";
import { toRecords } from "./records.ts";

/** Takes far less memory than the key. Where two keys share one, a record merely stays longer. */
const checksumOf = (key: string) => crc32(key) | 0;

/** Gives checksums of the keys whose files are still there, and drops the records of the other files. */
async function keysOnCard(queue: Queue, stop: AbortSignal): Promise<Set<number>> {
  const onCard = new Set<number>();
  for await (const page of arrivedFiles(queue)) {
    if (stop.aborted) break;
    const paths: string[] = [];
    for (const { path, key } of page) {
      if (existsSync(path)) onCard.add(checksumOf(key));
      else paths.push(path);
    }
    if (paths.length > 0) await dropFiles(queue, { paths });
  }
  return onCard;
}

/** Gives a test that lets all but the most recently stored go. It counts, so ask it once about each. */
function allButRecent(times: number[]): (storedAt: number) => boolean {
  const sorted = Float64Array.from(times).sort();
  const going = sorted.length - KEPT_RECORDS;
  const cutoff = sorted[going] ?? Number.NEGATIVE_INFINITY;
  // A whole batch is stored at one time.
  let tied = going - sorted.indexOf(cutoff);
  return (storedAt) => storedAt < cutoff || (storedAt === cutoff && tied-- > 0);
}

/**
 * Each record is first written to the manifest a second time and read back. So it goes only on evidence that the
 * store has it, and no one damaged piece can lose it.
 */
export async function trimRecords(
  { queue, camera, folder }: { queue: Queue; camera: Camera; folder: ManifestFolder },
  about: { sequence: number; writer: string },
  stop: AbortSignal,
): Promise<void> {
  const onCard = await keysOnCard(queue, stop);
  // A forgotten photo's record is what keeps it from being sent again.
  const hasLeft = ({ id, forgotten }: StoredObject) => !forgotten && !onCard.has(checksumOf(id));
  const times: number[] = [];
  let hasForgotten = false;
  for await (const page of objects(queue)) {
    if (stop.aborted) return;
    for (const { stored_at } of page.filter(hasLeft)) times.push(stored_at);
    hasForgotten ||= page.some(({ forgotten }) => forgotten);
  }

  async function drop(going: StoredObject[]): Promise<void> {
    // With number 0, a copy never overrules what `forget` has written meanwhile.
    const records = await toRecords(queue, camera, going, 0);
    await folder.writeAndReadBack({ ...about, kind: "copy" }, { records, replaces: [] });
    await dropRecords(
      queue,
      records.map(({ key, sha256, stored_at, image_id }) => ({
        ...{ key, sha256, stored_at },
        imageIds: [...new Set([image_id, scannedId({ camera }, key, sha256)])],
      })),
    );
  }

  if (times.length >= KEPT_RECORDS + TRIM_STEP / 2) {
    if (hasForgotten) await setManifestState(queue, { forgotten: "1" });
    const isOld = allButRecent(times);
    const going: StoredObject[] = [];
    for await (const page of objects(queue)) {
      if (stop.aborted) return;
      going.push(...page.filter((object) => hasLeft(object) && isOld(object.stored_at)));
      if (going.length >= PIECE_RECORDS) await drop(going.splice(0));
    }
    if (going.length > 0) await drop(going);
  }
  // A look reads every record, so a card that holds many gets fewer looks.
  const left = (await manifestState(queue)).objects;
  await setManifestState(queue, { trim_at: String(left + Math.max(TRIM_STEP, Math.floor(left / 20))) });
}
