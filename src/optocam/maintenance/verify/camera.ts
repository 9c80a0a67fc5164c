// Compares a camera's folder, its records and the store by content.
import { existsSync } from "node:fs";
import { join } from "node:path";
import pMap from "p-map";
import { type Camera, cameraLabel, imageId } from "../../local/camera.ts";
import { ManifestFolder } from "../../manifest/folder.ts";
import { ManifestKeeper } from "../../manifest/keeper.ts";
import { Manifest } from "../../manifest/read.ts";
import { identityOf, pathOf, toObject, toPhoto } from "../../manifest/records.ts";
import { replaceDamagedPieces } from "../../manifest/repair.ts";
import type { PhotoFilter } from "../../photos/filter.ts";
import type { Readiness } from "../../photos/finished.ts";
import { FileChanged, hashPhoto, readPhoto } from "../../photos/reading.ts";
import { inPages, type Photo, scan } from "../../photos/scan.ts";
import {
  findImages,
  findObjects,
  type Image,
  isForgotten,
  keysOfFiles,
  objects,
  type Repair,
  recordRepairs,
  type StoredObject,
} from "../../queue/catalog.ts";
import type { CameraQueue } from "../../queue/fleet.ts";
import { importObjects, setManifestState } from "../../queue/manifest-state.ts";
import type { Queue } from "../../queue/script.ts";
import { hasOtherStores, inOtherStores, scannedId, storedPhotos } from "../../queue/stored-photos.ts";
import { candidateKeys } from "../../stores/place.ts";
import type { Store } from "../../stores/store.ts";
import { placeBesideKnown } from "../../worker/transfer/store-photo.ts";
import { labelOf } from "../cameras.ts";
import { noManifest } from "../list-photos.ts";
import { cameraOf, forgottenIn, notInRedis } from "../photo-sources.ts";
import { CHECKS, isExpected, StoredCopies, type VerifyReport } from "./copies.ts";
import { DateRepair } from "./dates.ts";

interface VerifyOptions {
  /** Unset without Redis. A repair needs it. */
  queue: Queue | undefined;
  /** The records of the other cameras of this name, which share its folder in the store. */
  sameNameQueues(): Promise<CameraQueue[]>;
  store: Store;
  camera: Camera;
  folder: string;
  filter: PhotoFilter;
  readiness: Readiness;
  repair: boolean;
  report: VerifyReport;
}

/** A photo in the folder, and what Redis has on it. */
interface HashedPhoto {
  photo: Photo;
  sha256: string;
  /** The key that a file with this fingerprint was stored under. */
  recorded: string | undefined;
  /** The objects under the names that it may have in the store. */
  known: Map<string, StoredObject>;
  image: Image | undefined;
}

const PAGE_SIZE = 200;
/** A repair keeps its photo in memory. */
const REPAIRS = { concurrency: 3 };

const withKey = ({ id: key, sha256, size }: StoredObject) => ({ key, sha256, size });

export class Verification {
  /** The hashes of the folder's photos that this store has no record of. */
  private readonly unrecorded = new Set<string>();
  /** The records that only the manifest has, of names that are in the folder. */
  private readonly fromManifest = new Map<string, StoredObject>();
  /** For a repair: every key that only the manifest has. */
  private readonly manifestKeys = new Set<string>();
  /** By `identityOf`: what the manifest calls forgotten, which Redis may not know yet. */
  private forgotten = new Set<string>();
  /** How many more records Redis has than it shares with the manifest. */
  private notInManifest = 0;
  private readonly report: VerifyReport;
  private readonly copies: StoredCopies;
  private readonly dates: DateRepair;
  private readonly repairs: Repair[] = [];

  constructor(private readonly options: VerifyOptions) {
    const { store, report, repair } = options;
    this.report = report;
    this.copies = new StoredCopies(store, report, repair);
    this.dates = new DateRepair(store, this.copies.guard, report);
  }

  async run(): Promise<void> {
    const { queue, store, camera, repair } = this.options;
    const manifest = await Manifest.read(new ManifestFolder(store, camera.name, this.copies.guard));
    if (!queue && manifest.pieces.length === 0) throw noManifest(camera.name);
    this.forgotten = await forgottenIn(manifest, queue ? [queue] : []);
    const damaged = await this.copies.checkPieces(manifest);
    if (queue) await this.checkRedisRecords(queue);
    await this.checkManifestRecords(manifest);
    await this.checkFolder();
    if (!queue) return;
    if (repair) {
      await this.repairStoreOnlyPhotos(queue);
      await this.copies.attempt(await manifest.folder.keyOf(""), async () => {
        await this.repairManifest(queue, manifest);
        for (const finding of damaged) finding.repaired = true;
      });
    }
    await this.findInEarlierStores(queue);
  }

  private async commit(): Promise<void> {
    const { queue, store } = this.options;
    if (!queue || this.repairs.length === 0) return;
    const repairs = this.repairs.splice(0);
    await this.copies.guard.run((transfer) => store.flush(transfer));
    // Redis then keeps each photo's first date, and can mark a corrupt copy as replaced.
    const earlier = repairs.flatMap(
      ({ stored, replaces }) => this.fromManifest.get(replaces ?? stored.key) ?? [],
    );
    if (earlier.length > 0) await importObjects(queue, { objects: earlier });
    await recordRepairs(queue, { repairs, storeId: store.id, store: store.label });
  }

  private isForgottenInManifest(object: StoredObject): boolean {
    return this.forgotten.has(identityOf(withKey(object)));
  }

  private async checkRedisRecords(queue: Queue): Promise<void> {
    for await (const page of objects(queue)) {
      this.notInManifest += page.length;
      const expected = page.filter((object) => isExpected(object) && !this.isForgottenInManifest(object));
      await this.copies.check(expected.map(withKey));
    }
  }

  /** Checks the photos that Redis has dropped or lost. Those of an earlier ID of this camera are among them. */
  private async checkManifestRecords(manifest: Manifest): Promise<void> {
    const { queue, camera, folder, repair, sameNameQueues } = this.options;
    const { copies } = this;
    let otherCameras: string[] | undefined;
    for (const page of manifest.pages()) {
      const records = await notInRedis(queue ? [queue] : [], page);
      this.notInManifest -= page.length - records.length;
      const onCard = new Set(records.filter((record) => existsSync(join(folder, pathOf(record)))));
      for (const record of onCard)
        if (!this.fromManifest.has(record.key)) this.fromManifest.set(record.key, toObject(record));
      if (repair) for (const { key } of records) this.manifestKeys.add(key);
      const labels = records.map((record) => cameraOf(toPhoto(record)));
      if (labels.some((label) => label !== cameraLabel(camera)))
        otherCameras ??= (await sameNameQueues()).map(labelOf);
      const expected = records.filter(
        (record, at) => isExpected(record) && !otherCameras?.includes(labels[at] ?? ""),
      );
      await copies.check(expected, page);
      if (!repair) continue;
      await pMap(
        expected.filter((record) => !onCard.has(record) && copies.isIntact(record)),
        (record) =>
          copies.attempt(record.key, () => this.dates.restore({ ...record, object: toObject(record) })),
        CHECKS,
      );
    }
  }

  private async repairManifest(queue: Queue, manifest: Manifest): Promise<void> {
    const { store, camera, folder } = this.options;
    const isDamaged = manifest.damaged.length > 0;
    if (isDamaged || this.notInManifest > 0) await setManifestState(queue, { rewrite: "0" });
    const keeper = new ManifestKeeper({
      queue,
      store,
      camera,
      guard: this.copies.guard,
      photoFolder: folder,
    });
    await keeper.update(new AbortController().signal);
    if (isDamaged) await replaceDamagedPieces(manifest, camera);
  }

  /** What is on record under these keys and image IDs. */
  private async lookUp(keys: string[], imageIds: string[]) {
    const { queue } = this.options;
    const [known, images] = queue
      ? await Promise.all([findObjects(queue, keys), findImages(queue, imageIds)])
      : [new Map<string, StoredObject>(), new Map<string, Image>()];
    for (const key of keys) {
      const object = known.get(key) ?? this.fromManifest.get(key);
      if (object)
        known.set(key, this.isForgottenInManifest(object) ? { ...object, forgotten: true } : object);
    }
    return { known, images };
  }

  private async checkFolder(): Promise<void> {
    const { folder, filter, queue, readiness, camera } = this.options;
    const onProblem = (path: string, reason: string) => this.report.add("unreadable", path, reason);
    for (const page of inPages(scan(folder, { filter, onProblem }), PAGE_SIZE)) {
      const recordedKeys = queue ? await keysOfFiles(queue, page) : [];
      const hashed = await pMap(
        page,
        async (photo, at) => {
          const sha256 = readiness.isReady(photo)
            ? await this.copies.attempt(photo.path, () => hashPhoto(photo))
            : void this.report.waiting++;
          if (!sha256) return [];
          const recorded = recordedKeys[at];
          const keys = [...candidateKeys(`${camera.name}/${photo.relative}`, sha256)];
          return [{ photo, sha256, recorded, keys: recorded ? [recorded, ...keys] : keys }];
        },
        CHECKS,
      );
      const photos = hashed.flat();
      const idOf = (photo: Photo) => imageId(camera, photo.relative);
      const { known: allKnown, images } = await this.lookUp(
        photos.flatMap(({ keys }) => keys),
        photos.map(({ photo }) => idOf(photo)),
      );
      await pMap(
        photos,
        ({ keys, ...found }) => {
          const known = new Map(
            keys.flatMap((key) => allKnown.get(key) ?? []).map((object) => [object.id, object]),
          );
          const image = images.get(idOf(found.photo));
          return this.copies.attempt(found.photo.path, () => this.checkPhoto({ ...found, known, image }));
        },
        this.options.repair ? REPAIRS : CHECKS,
      );
      await this.commit();
    }
  }

  private async checkPhoto(hashed: HashedPhoto): Promise<void> {
    const { photo, sha256, recorded, known, image } = hashed;
    const { camera, repair } = this.options;
    const wanted = `${camera.name}/${photo.relative}`;
    const copies = [...known.values()].filter((object) => object.sha256 === sha256 && !object.replaced);
    if (isForgotten(sha256, copies, image)) return;
    if (copies.some(({ id }) => this.copies.unread.has(id))) return;
    const faultOf = (key = "") => this.copies.faulty.get(identityOf({ key, sha256 }));
    const faultyKey = copies.find(({ id }) => faultOf(id))?.id;
    let finding = faultOf(faultyKey);
    if (copies.length === 0) {
      this.unrecorded.add(sha256);
      this.report.count();
      // Nothing tells a new photo with an old one's name, size and dates from a decayed file, so both are kept.
      const reason = recorded
        ? `it has the name, size and dates of ${recorded} but other content, and has not been stored`
        : "it is in the folder, and has not been stored";
      finding = (await this.isStored(wanted, sha256))
        ? this.report.add("unindexed", wanted, "it is in the store, but not in the index")
        : this.report.add("missing", wanted, reason);
    }
    if (!repair) return;
    const intact = finding ? undefined : copies.find(({ forgotten }) => !forgotten)?.id;
    const isInRedis = intact && intact === recorded && !this.fromManifest.has(intact);
    const key = isInRedis ? intact : await this.record(hashed, wanted, intact, faultyKey);
    if (finding) finding.repaired = true;
    await this.dates.restore({ key, sha256, object: known.get(key), image, photo });
  }

  /** Notes where the photo is stored, after sending it unless it has an `intact` copy. */
  private async record(
    { photo, sha256, known }: HashedPhoto,
    wanted: string,
    intact?: string,
    replaces?: string,
  ): Promise<string> {
    const { store, camera } = this.options;
    const content = await readPhoto(photo);
    if (content.sha256 !== sha256) throw new FileChanged();
    const { key, written } = intact
      ? { key: intact, written: false }
      : await this.copies.guard.run((transfer) => placeBesideKnown(store, wanted, content, transfer, known));
    content.recycle();
    const { path, fingerprint, size } = photo;
    const stored = { key, written, sha256, size, path, fingerprint, damaged: content.isDamaged };
    this.repairs.push({ imageId: imageId(camera, photo.relative), stored, replaces });
    return key;
  }

  private async isStored(wanted: string, sha256: string): Promise<boolean> {
    for (const key of candidateKeys(wanted, sha256)) {
      const found = await this.copies.hash(key);
      if (found?.sha256 === sha256) return true;
      if (!found && key !== wanted) break;
    }
    return false;
  }

  /** Dates and indexes the photos that are only in the store. */
  private async repairStoreOnlyPhotos(queue: Queue): Promise<void> {
    const { store, camera } = this.options;
    const sameNameQueues = await this.options.sameNameQueues();
    const keys: string[] = [];
    await this.copies.guard.run((transfer) =>
      store.list(({ key }) => this.manifestKeys.has(key) || keys.push(key), transfer),
    );
    for (const page of inPages(keys, PAGE_SIZE)) {
      const known = await findObjects(queue, page);
      const intact = [...known.values()].filter(
        (object) => isExpected(object) && this.copies.isIntact(withKey(object)),
      );
      const idOf = ({ id, sha256 }: StoredObject) => scannedId({ camera }, id, sha256);
      const images = await findImages(queue, intact.map(idOf));
      await pMap(
        intact,
        (object) =>
          this.copies.attempt(object.id, () =>
            this.dates.restore({
              key: object.id,
              sha256: object.sha256,
              object,
              image: images.get(idOf(object)),
            }),
          ),
        CHECKS,
      );
      const owners = [
        known,
        ...(await Promise.all(
          sameNameQueues.map((other) => findObjects({ ...other, storeId: store.id }, page)),
        )),
      ];
      const unindexed = page.filter((key) => !owners.some((objects) => objects.has(key)));
      await pMap(unindexed, (key) => this.copies.attempt(key, () => this.addToIndex(key)), CHECKS);
      await this.commit();
    }
  }

  private async findInEarlierStores(ownQueue: Queue): Promise<void> {
    const queue = { ...ownQueue, camera: this.options.camera };
    if (!(await hasOtherStores(queue))) return;
    for await (const page of storedPhotos(queue)) {
      const notInFolder = page.filter(({ sha256 }) => !this.unrecorded.has(sha256));
      for (const [{ key }, store] of await inOtherStores(queue, notInFolder))
        this.report.inEarlierStores.push({ key, store });
    }
  }

  private async addToIndex(key: string): Promise<void> {
    const { camera } = this.options;
    const { sha256, size = 0 } = (await this.copies.hash(key)) ?? {};
    if (!sha256) return;
    const { mtimeMs } = (await this.copies.stat(key)) ?? {};
    this.report.count();
    this.report.add("unindexed", key, "it is in the store, but not in the index", true);
    this.repairs.push({
      imageId: imageId(camera, key.slice(camera.name.length + 1)),
      stored: { key, sha256, size, written: false, taken_at: mtimeMs && Math.floor(mtimeMs) },
    });
  }
}
