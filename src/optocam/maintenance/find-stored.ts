// Finds the photo that a person names, in Redis or else in the store's manifests.

import { relative } from "node:path";
import { Failure } from "../../core/failure.ts";
import { nameInLabel } from "../local/camera.ts";
import { defaultFolder } from "../local/folders.ts";
import type { ManifestRecord } from "../manifest/piece.ts";
import { currentFirst } from "../manifest/read.ts";
import { pathOf, toPhoto } from "../manifest/records.ts";
import type { CameraQueue } from "../queue/fleet.ts";
import type { StoredPhoto } from "../queue/stored-photos.ts";
import { NotFound, pickPhoto } from "./find-image.ts";
import { noManifest } from "./list-photos.ts";
import {
  cameraFolders,
  cameraOf,
  describeUnread,
  isWantedCamera,
  manifestsOf,
  type PhotoSources,
  unreadRecords,
  warnOfDamage,
} from "./photo-sources.ts";

export interface FoundPhoto {
  photo: StoredPhoto;
  /** Unset if only a manifest has its record. */
  queue?: CameraQueue | undefined;
  owners: { queue: CameraQueue; photo: StoredPhoto }[];
  /** The text named one file in the store, and not whatever is current under a name. */
  byKey: boolean;
}

/** The records that each text may mean, and the last piece's number in each camera's folder that has a manifest. */
export interface ManifestMatches {
  records: Map<string, ManifestRecord[]>;
  sequences: Map<string, number>;
}

const belowFolder = (key: string) => key.slice(key.indexOf("/") + 1);

export async function searchManifests(sources: PhotoSources, texts: string[]): Promise<ManifestMatches> {
  const records = new Map(texts.map((text): [string, ManifestRecord[]] => [text, []]));
  const byFile = new Map(texts.map((text) => [relative(defaultFolder(), text), records.get(text)]));
  const sequences = new Map<string, number>();
  const all = await cameraFolders(sources);
  // A key or an ID names its camera, which spares reading the others' manifests.
  const named = texts.map((text) => {
    const [first = ""] = text.includes("/") ? text.split("/") : [];
    return all.filter((name) => name === first || name === nameInLabel(first));
  });
  const names = named.every((found) => found.length > 0) ? [...new Set(named.flat())] : all;
  for await (const manifest of manifestsOf(sources, names)) {
    warnOfDamage(sources, manifest);
    if (manifest.pieces.length > 0) sequences.set(manifest.folder.camera, manifest.sequence);
    for (const page of manifest.pages()) {
      for (const record of page) {
        const { key, image_id } = record;
        const path = pathOf(record);
        const found = [key, image_id, path, belowFolder(key)].map((name) => records.get(name));
        for (const matches of new Set([...found, byFile.get(path)]))
          if (matches && isWantedCamera(sources, toPhoto(record))) matches.push(record);
      }
    }
  }
  if (sources.cameras.length === 0 && sequences.size === 0) throw noManifest(sources.camera);
  return { records, sequences };
}

export const findInRedis = ({ cameras, to }: PhotoSources, text: string): Promise<FoundPhoto | undefined> =>
  pickPhoto(cameras, text, to).catch((error) =>
    error instanceof NotFound ? undefined : Promise.reject(error),
  );

/** Redis takes `garden/a.jpg` for a name if it has no such key, but the key's record may only have been dropped. */
const mayBeDroppedKey = (found: FoundPhoto, text: string) =>
  !found.byKey && text.startsWith(`${found.queue?.camera?.name}/`);

/** `matches` is undefined if no manifest was read. */
export async function choosePhoto(
  sources: PhotoSources,
  text: string,
  inRedis: FoundPhoto | undefined,
  matches: ManifestRecord[] | undefined,
): Promise<FoundPhoto> {
  if (inRedis?.byKey) return inRedis;
  const unread = matches ? [] : await unreadRecords(sources.cameras);
  const usable = (matches ?? []).filter(({ replaced }) => !replaced).sort(currentFirst);
  const [underKey] = (matches ?? [])
    .filter(({ key }) => key === text)
    .sort((a, b) => b.stored_at - a.stored_at);
  if (underKey) return { photo: toPhoto(underKey), owners: [], byKey: true };
  if (inRedis && !(mayBeDroppedKey(inRedis, text) && unread.length > 0)) return inRedis;
  const [record] = usable.toSorted((a, b) => Number(b.current) - Number(a.current));
  if (!record) {
    const message = `No stored photo is called ${text}${unread.length > 0 ? " among the recent ones in Redis" : ""}.`;
    throw new Failure("invalid", message, {
      hint: unread.map(describeUnread).join(" ") || "See: optocam ls",
    });
  }
  const labels = [...new Set(usable.map((other) => cameraOf(toPhoto(other))))];
  if (labels.length === 1) return { photo: toPhoto(record), owners: [], byKey: false };
  throw new Failure("invalid", `${labels.length} cameras have a stored photo called ${text}.`, {
    hint: `Add --camera with one of: ${labels.slice(0, 20).join(", ")}`,
  });
}

/** Asks the store only if Redis cannot tell. */
export async function findStored(sources: PhotoSources, text: string): Promise<FoundPhoto> {
  const inRedis = await findInRedis(sources, text);
  if (inRedis && !mayBeDroppedKey(inRedis, text)) return inRedis;
  const matches = sources.to ? (await searchManifests(sources, [text])).records.get(text) : undefined;
  return choosePhoto(sources, text, inRedis, matches);
}
