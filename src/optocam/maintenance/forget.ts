import { Failure } from "../../core/failure.ts";
import { ManifestFolder } from "../manifest/folder.ts";
import type { ManifestRecord } from "../manifest/piece.ts";
import { toPhoto } from "../manifest/records.ts";
import { forgetPhoto, type StoredPhoto, storedPhotos } from "../queue/stored-photos.ts";
import {
  choosePhoto,
  type FoundPhoto,
  findInRedis,
  type ManifestMatches,
  searchManifests,
} from "./find-stored.ts";
import {
  describeUnread,
  isStoreUnusable,
  openForReading,
  type PhotoSources,
  unreadRecords,
} from "./photo-sources.ts";

/** A reused name does not say which of its photos was deleted, and a wrong guess would hide a good one. */
function checkIsOnly(photo: StoredPhoto | undefined, other: StoredPhoto): void {
  if (!photo?.current || photo.id !== other.id || photo.sha256 === other.sha256) return;
  throw new Failure("invalid", `More than one stored photo is called ${photo.id}.`, {
    hint: `Name one by its key, such as ${other.key} or ${photo.key}. Nothing was forgotten.`,
  });
}

async function checkUnambiguous({ cameras }: PhotoSources, picked: FoundPhoto[], hasManifests: boolean) {
  for (const queue of cameras) {
    const byName = picked.filter((pick) => pick.queue === queue && !pick.byKey);
    if (byName.length === 0) continue;
    const meant = new Map(byName.map(({ photo }) => [photo.id, photo]));
    for await (const page of storedPhotos(queue))
      for (const other of page) checkIsOnly(meant.get(other.id), other);
    const [unread] = hasManifests ? [] : await unreadRecords([queue]);
    if (!unread) continue;
    throw new Failure(
      "invalid",
      `An older photo may be called ${byName[0]?.photo.id} too. Nothing was forgotten.`,
      {
        hint: `${describeUnread(unread)} Or name this one by its key: ${byName[0]?.photo.key}`,
      },
    );
  }
}

/** A key can have an earlier record, of a photo that was deleted before another took its name. That one is meant. */
function recordsToForget({ photo, byKey }: FoundPhoto, matches: ManifestRecord[]) {
  const live = matches.filter(({ forgotten, replaced }) => !forgotten && !replaced);
  if (!byKey) for (const other of live) checkIsOnly(photo, toPhoto(other));
  const displaced = live.filter(({ key, sha256 }) => byKey && key === photo.key && sha256 !== photo.sha256);
  if (displaced.length > 0) return { records: displaced, isDisplaced: true };
  return { records: live.filter(({ sha256 }) => sha256 === photo.sha256), isDisplaced: false };
}

async function writeForgotten(
  to: string,
  { sequences }: ManifestMatches,
  all: ManifestRecord[],
): Promise<void> {
  for (const [camera, last] of sequences) {
    const sequence = last + 1;
    const records = all
      .filter(({ key }) => key.startsWith(`${camera}/`))
      .map((record) => ({ ...record, forgotten: true, sequence }));
    if (records.length === 0) continue;
    const store = await openForReading(to, camera);
    await new ManifestFolder(store, camera)
      .writeAndReadBack({ sequence, kind: "forgotten", writer: "none" }, { records, replaces: [] })
      .finally(() => store.close());
  }
}

/** Stops expecting the photos that `texts` name in the store. Gives each once. */
export async function forgetPhotos(sources: PhotoSources, texts: string[]) {
  const { to } = sources;
  const inRedis: (FoundPhoto | undefined)[] = [];
  for (const text of texts) inRedis.push(await findInRedis(sources, text));
  // The camera's next sync writes what Redis has to the manifest, so the store is needed only for the rest.
  const doWithoutStore = (isInRedis: boolean) => (error: unknown) => {
    if (!isInRedis || !isStoreUnusable(error)) throw error;
    sources.onWarning(`The manifest is left to the camera's next sync. ${error.message}`);
    return undefined;
  };
  const found = to
    ? await searchManifests(sources, texts).catch(doWithoutStore(inRedis.every(Boolean)))
    : undefined;

  // Every name is checked before anything is changed.
  const picked: FoundPhoto[] = [];
  const inManifest: ManifestRecord[] = [];
  for (const [at, text] of texts.entries()) {
    const matches = found?.records.get(text);
    const pick = await choosePhoto(sources, text, inRedis[at], matches);
    const { records, isDisplaced } = recordsToForget(pick, matches ?? []);
    inManifest.push(...records);
    picked.push(isDisplaced ? { ...pick, owners: [] } : pick);
  }
  await checkUnambiguous(sources, picked, found !== undefined);

  const isAllInRedis = picked.every(({ owners }) => owners.length > 0);
  if (to && found) await writeForgotten(to, found, inManifest).catch(doWithoutStore(isAllInRedis));
  for (const { queue, photo } of picked.flatMap(({ owners }) => owners)) await forgetPhoto(queue, photo);
  return [...new Map(picked.map(({ photo: { id, key } }) => [id + key, { image_id: id, key }])).values()];
}
