// Brings into Redis what it must know from the manifest before a photo is sent: which photos were forgotten.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Camera, cameraLabel } from "../local/camera.ts";
import { inPages } from "../photos/scan.ts";
import { findObjects } from "../queue/catalog.ts";
import {
  importObjects,
  type ManifestFields,
  type ManifestState,
  setManifestState,
} from "../queue/manifest-state.ts";
import type { Queue } from "../queue/script.ts";
import { PIECE_RECORDS } from "./due.ts";
import type { ManifestFolder } from "./folder.ts";
import type { ManifestRecord, Piece } from "./piece.ts";
import { Manifest } from "./read.ts";
import { pathOf, toObject } from "./records.ts";

export interface ManifestParts {
  queue: Queue;
  camera: Camera;
  folder: ManifestFolder;
  photoFolder: string;
}

export async function importRecords(queue: Queue, records: ManifestRecord[]): Promise<void> {
  for (const page of inPages(records, PIECE_RECORDS))
    await importObjects(queue, { objects: page.map(toObject) });
}

/** How many of this camera's photos Redis has no record of, and will not find on the card. */
async function countDropped({ queue, camera, photoFolder }: ManifestParts, manifest: Manifest) {
  let count = 0;
  for (const page of manifest.pages()) {
    const own = page.filter(
      ({ image_id, replaced }) => !replaced && image_id.startsWith(cameraLabel(camera)),
    );
    const known = await findObjects(
      queue,
      own.map(({ key }) => key),
    );
    const isOnCard = (record: ManifestRecord) =>
      record.current && existsSync(join(photoFolder, pathOf(record)));
    count += own.filter((record) => !known.has(record.key) && !isOnCard(record)).length;
  }
  return count;
}

/** Reads the whole manifest only if Redis is new to it, or `forget` has written to it. Gives the new state. */
export async function importChanges(parts: ManifestParts, state: ManifestState, pieces: Piece[]) {
  const { queue, folder } = parts;
  const { fields, objects } = state;
  const imported = pieces
    .flatMap(({ kind, name }) => (kind === "forgotten" ? name : []))
    .sort()
    .join(" ");
  const changes: ManifestFields = {};
  let hasForgotten = fields.forgotten !== undefined;
  if (!fields.opened || imported !== fields.imported) {
    const manifest = await Manifest.read(folder, pieces);
    const forgotten = manifest.forgotten();
    await importRecords(queue, forgotten);
    hasForgotten ||= forgotten.length > 0;
    Object.assign(changes, { opened: "1", imported });
    if (!fields.opened) changes.dropped = String(await countDropped(parts, manifest));
  }
  const isLost = fields.last !== undefined && !pieces.some(({ name }) => name === fields.last);
  if (objects > 0 && (isLost || !fields.opened)) changes.rewrite = fields.rewrite ?? "0";
  if (Object.keys(changes).length > 0) await setManifestState(queue, changes);
  return { hasForgotten, state: { ...state, fields: { ...fields, ...changes } } };
}
