// Compares folder, index and store by content.
import pMap from "p-map";
import { messageOf } from "../../core/failure.ts";
import { type Camera, imageId } from "../local/camera.ts";
import type { PhotoFilter } from "../photos/filter.ts";
import type { Readiness } from "../photos/finished.ts";
import { FileChanged, hashPhoto, readPhoto, Unreadable } from "../photos/reading.ts";
import { inPages, type Photo, scan } from "../photos/scan.ts";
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
} from "../queue/catalog.ts";
import type { Queue } from "../queue/script.ts";
import { hasOtherStores, inOtherStores, scannedId, storedPhotos } from "../queue/stored-photos.ts";
import { candidateKeys } from "../stores/place.ts";
import { StallGuard } from "../stores/stall.ts";
import {
  Archived,
  hashStored,
  PhotoRefused,
  type Store,
  type StoredDetails,
  StoreFault,
} from "../stores/store.ts";
import { placeBesideKnown } from "../worker/transfer/store-photo.ts";
import { DateRepair } from "./dates.ts";

export interface VerifyFinding {
  kind: "missing" | "corrupt" | "unindexed" | "unreadable";
  /** A key in the store, or a path in the folder. */
  name: string;
  reason: string;
  repaired: boolean;
}

interface VerifyOptions {
  queue: Queue;
  /** The records of the other cameras of this name, which share its folder in the store. */
  sameNameQueues: Queue[];
  store: Store;
  camera: Camera;
  folder: string;
  filter: PhotoFilter;
  readiness: Readiness;
  repair: boolean;
  onChecked(count: number): void;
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
const CHECKS = { concurrency: 8 };
/** A repair keeps its photo in memory. */
const REPAIRS = { concurrency: 4 };

export class Verification {
  readonly findings: VerifyFinding[] = [];
  /** Photos that left the folder before the camera changed to this store. They are no fault of this one. */
  readonly inEarlierStores: { key: string; store: string }[] = [];
  /** The hashes of the folder's photos that this store has no record of. */
  private readonly unrecorded = new Set<string>();
  checked = 0;
  waiting = 0;
  /** Copies that could not be read without restoring them. */
  private readonly archivedKeys = new Set<string>();
  readonly dates: DateRepair;
  /** Recorded keys whose content is not what was stored. */
  private readonly faulty = new Map<string, VerifyFinding>();
  /** Recorded keys that the store would not give, so that nothing is known of their content. */
  private readonly unread = new Set<string>();
  private readonly guard: StallGuard;
  private readonly repairs: Repair[] = [];

  constructor(private readonly options: VerifyOptions) {
    this.guard = new StallGuard(options.store.label);
    this.dates = new DateRepair(options.store, this.guard);
  }

  async run(): Promise<void> {
    await this.checkStore();
    await this.checkFolder();
    if (this.options.repair) await this.repairStoreOnlyPhotos();
    await this.findInEarlierStores();
  }

  get archived(): number {
    return this.archivedKeys.size;
  }

  private stat(key: string) {
    return this.guard.run((transfer) => this.options.store.stat(key, transfer));
  }

  /** An archived copy cannot be read, so it gives its size and any hash that its upload left. */
  private async hash(key: string): Promise<StoredDetails | undefined> {
    try {
      return await this.guard.run((transfer) => hashStored(this.options.store, key, transfer));
    } catch (error) {
      if (!(error instanceof Archived)) throw error;
      this.archivedKeys.add(key);
      return this.stat(key);
    }
  }

  private count(): void {
    this.options.onChecked(++this.checked);
  }

  private addFinding(
    kind: VerifyFinding["kind"],
    name: string,
    reason: string,
    repaired = false,
  ): VerifyFinding {
    const finding = { kind, name, reason, repaired };
    this.findings.push(finding);
    return finding;
  }

  private async commit(): Promise<void> {
    const { queue, store } = this.options;
    if (this.repairs.length === 0) return;
    await this.guard.run((transfer) => store.flush(transfer));
    await recordRepairs(queue, { repairs: this.repairs.splice(0), storeId: store.id, store: store.label });
  }

  private async checkStore(): Promise<void> {
    for await (const page of objects(this.options.queue)) {
      const wanted = page.filter(({ replaced, forgotten }) => !replaced && !forgotten);
      await pMap(
        wanted,
        async ({ id: key, sha256, size }) => {
          const reading = await this.attempt(key, async () => ({ found: await this.hash(key) }));
          this.count();
          if (!reading) return void this.unread.add(key);
          const { found } = reading;
          if (found?.size === size && (found.sha256 ?? sha256) === sha256) return;
          const finding = found
            ? this.addFinding("corrupt", key, "the store's copy is not what was stored")
            : this.addFinding("missing", key, "it was stored, and is no longer there");
          this.faulty.set(key, finding);
        },
        CHECKS,
      );
    }
  }

  private async checkFolder(): Promise<void> {
    const { folder, filter, queue, readiness, camera } = this.options;
    const onProblem = (path: string, reason: string) => this.addFinding("unreadable", path, reason);
    for (const page of inPages(scan(folder, { filter, onProblem }), PAGE_SIZE)) {
      const recordedKeys = await keysOfFiles(queue, page);
      const hashed = await pMap(
        page,
        async (photo, at) => {
          const sha256 = readiness.isReady(photo)
            ? await this.attempt(photo.path, () => hashPhoto(photo))
            : void this.waiting++;
          if (!sha256) return [];
          const recorded = recordedKeys[at];
          const keys = [...candidateKeys(`${camera.name}/${photo.relative}`, sha256)];
          return [{ photo, sha256, recorded, keys: recorded ? [recorded, ...keys] : keys }];
        },
        CHECKS,
      );
      const photos = hashed.flat();
      const idOf = (photo: Photo) => imageId(camera, photo.relative);
      const [allKnown, images] = await Promise.all([
        findObjects(
          queue,
          photos.flatMap(({ keys }) => keys),
        ),
        findImages(
          queue,
          photos.map(({ photo }) => idOf(photo)),
        ),
      ]);
      await pMap(
        photos,
        ({ keys, ...found }) => {
          const known = new Map(
            keys.flatMap((key) => allKnown.get(key) ?? []).map((object) => [object.id, object]),
          );
          const image = images.get(idOf(found.photo));
          return this.attempt(found.photo.path, () => this.checkPhoto({ ...found, known, image }));
        },
        this.options.repair ? REPAIRS : CHECKS,
      );
      await this.commit();
    }
  }

  /** Runs a step for one photo or key. A failure of its own is a finding, and the others go on. */
  private async attempt<T>(name: string, step: () => Promise<T>): Promise<T | undefined> {
    try {
      return await step();
    } catch (error) {
      if (error instanceof FileChanged) this.waiting++;
      else if (
        error instanceof Unreadable ||
        error instanceof PhotoRefused ||
        (await this.isPhotosFault(error))
      )
        this.addFinding("unreadable", name, messageOf(error));
      else throw error;
      return undefined;
    }
  }

  /** A 403 or a 500 for one name must not keep the other photos from repair, if the store takes another file. */
  private async isPhotosFault(error: unknown): Promise<boolean> {
    const { store, repair } = this.options;
    if (!(repair && error instanceof StoreFault && error.maybePhoto)) return false;
    await this.guard.run((transfer) => store.probe(transfer));
    return true;
  }

  private async checkPhoto(hashed: HashedPhoto): Promise<void> {
    const { photo, sha256, recorded, known, image } = hashed;
    const { camera, repair } = this.options;
    const wanted = `${camera.name}/${photo.relative}`;
    const copies = [...known.values()].filter((object) => object.sha256 === sha256 && !object.replaced);
    if (isForgotten(sha256, copies, image)) return;
    if (copies.some(({ id }) => this.unread.has(id))) return;
    const faultyKey = copies.find(({ id }) => this.faulty.has(id))?.id;
    let finding = this.faulty.get(faultyKey ?? "");
    if (copies.length === 0) {
      this.unrecorded.add(sha256);
      this.count();
      // Nothing tells a new photo with an old one's name, size and dates from a decayed file, so both are kept.
      const reason = recorded
        ? `it has the name, size and dates of ${recorded} but other content, and has not been stored`
        : "it is in the folder, and has not been stored";
      finding = (await this.isStored(wanted, sha256))
        ? this.addFinding("unindexed", wanted, "it is in the store, but not in the index")
        : this.addFinding("missing", wanted, reason);
    }
    if (!repair) return;
    const intact = finding ? undefined : copies.find(({ forgotten }) => !forgotten)?.id;
    const key = intact && intact === recorded ? intact : await this.record(hashed, wanted, intact, faultyKey);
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
      : await this.guard.run((transfer) => placeBesideKnown(store, wanted, content, transfer, known));
    content.recycle();
    const { path, fingerprint, size } = photo;
    const stored = { key, written, sha256, size, path, fingerprint, damaged: content.isDamaged };
    this.repairs.push({ imageId: imageId(camera, photo.relative), stored, replaces });
    return key;
  }

  private async isStored(wanted: string, sha256: string): Promise<boolean> {
    for (const key of candidateKeys(wanted, sha256)) {
      const found = await this.hash(key);
      if (found?.sha256 === sha256) return true;
      if (!found && key !== wanted) break;
    }
    return false;
  }

  /** Dates and indexes the photos that are only in the store. */
  private async repairStoreOnlyPhotos(): Promise<void> {
    const { queue, store, camera, sameNameQueues } = this.options;
    const keys: string[] = [];
    await this.guard.run((transfer) => store.list(({ key }) => keys.push(key), transfer));
    for (const page of inPages(keys, PAGE_SIZE)) {
      const known = await findObjects(queue, page);
      const intact = [...known.values()].filter(
        ({ id, replaced, forgotten }) =>
          !replaced && !forgotten && !this.faulty.has(id) && !this.unread.has(id),
      );
      const idOf = ({ id, sha256 }: StoredObject) => scannedId({ camera }, id, sha256);
      const images = await findImages(queue, intact.map(idOf));
      await pMap(
        intact,
        (object) =>
          this.attempt(object.id, () =>
            this.dates.restore({
              key: object.id,
              sha256: object.sha256,
              object,
              image: images.get(idOf(object)),
            }),
          ),
        CHECKS,
      );
      const owners = [known, ...(await Promise.all(sameNameQueues.map((other) => findObjects(other, page))))];
      const unindexed = page.filter((key) => !owners.some((objects) => objects.has(key)));
      await pMap(unindexed, (key) => this.attempt(key, () => this.addToIndex(key)), CHECKS);
      await this.commit();
    }
  }

  private async findInEarlierStores(): Promise<void> {
    const queue = { ...this.options.queue, camera: this.options.camera };
    if (!(await hasOtherStores(queue))) return;
    for await (const page of storedPhotos(queue)) {
      const notInFolder = page.filter(({ sha256 }) => !this.unrecorded.has(sha256));
      for (const [{ key }, store] of await inOtherStores(queue, notInFolder))
        this.inEarlierStores.push({ key, store });
    }
  }

  private async addToIndex(key: string): Promise<void> {
    const { camera } = this.options;
    const { sha256, size = 0 } = (await this.hash(key)) ?? {};
    if (!sha256) return;
    const { mtimeMs } = (await this.stat(key)) ?? {};
    this.count();
    this.addFinding("unindexed", key, "it is in the store, but not in the index", true);
    this.repairs.push({
      imageId: imageId(camera, key.slice(camera.name.length + 1)),
      stored: { key, sha256, size, written: false, taken_at: mtimeMs && Math.floor(mtimeMs) },
    });
  }
}
