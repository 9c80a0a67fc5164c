// Compares folder, index and store by content.
import pMap from "p-map";
import { type Camera, imageId } from "../local/camera.ts";
import type { Readiness } from "../photos/finished.ts";
import { Changed, hashPhoto, readPhoto, Unreadable } from "../photos/reading.ts";
import { inPages, type Photo, scan } from "../photos/scan.ts";
import { findObjects, keysOfFiles, objects, type Repair, recordRepairs } from "../queue/catalog.ts";
import type { Queue } from "../queue/script.ts";
import { candidateKeys, place } from "../stores/place.ts";
import { StallGuard } from "../stores/stall.ts";
import { hashStored, Refusal, type Store } from "../stores/store.ts";

export interface Finding {
  kind: "missing" | "corrupt" | "unindexed" | "unreadable";
  /** A key in the store, or a path in the folder. */
  name: string;
  reason: string;
  repaired: boolean;
}

interface Verifying {
  queue: Queue;
  store: Store;
  camera: Camera;
  folder: string;
  readiness: Readiness;
  repair: boolean;
  onChecked(count: number): void;
}

const PAGE = 200;
const SEVERAL = { concurrency: 8 };
/** A repair keeps its photo in memory. */
const FEW = { concurrency: 4 };

export class Verification {
  readonly findings: Finding[] = [];
  checked = 0;
  waiting = 0;
  /** Recorded keys whose content is not what was stored. */
  private readonly faulty = new Map<string, Finding>();
  private readonly guard: StallGuard;
  private readonly repairs: Repair[] = [];

  constructor(private readonly parts: Verifying) {
    this.guard = new StallGuard(parts.store.label);
  }

  async run(): Promise<void> {
    await this.checkStore();
    await this.checkFolder();
    if (this.parts.repair) await this.indexStrays();
  }

  private hash(key: string) {
    return this.guard.run((transfer) => hashStored(this.parts.store, key, transfer));
  }

  private count(): void {
    this.parts.onChecked(++this.checked);
  }

  private find(kind: Finding["kind"], name: string, reason: string, repaired = false): Finding {
    const finding = { kind, name, reason, repaired };
    this.findings.push(finding);
    return finding;
  }

  private async commit(): Promise<void> {
    const { queue, store } = this.parts;
    if (this.repairs.length === 0) return;
    await this.guard.run((transfer) => store.flush(transfer));
    await recordRepairs(queue, { repairs: this.repairs.splice(0), storeId: store.id, store: store.label });
  }

  private async checkStore(): Promise<void> {
    for await (const page of objects(this.parts.queue)) {
      const wanted = page.filter(({ replaced }) => !replaced);
      await pMap(
        wanted,
        async ({ id: key, sha256 }) => {
          const found = await this.hash(key);
          this.count();
          if (found?.sha256 === sha256) return;
          const finding = found
            ? this.find("corrupt", key, "the store's copy is not what was stored")
            : this.find("missing", key, "it was stored, and is no longer there");
          this.faulty.set(key, finding);
        },
        SEVERAL,
      );
    }
  }

  private async checkFolder(): Promise<void> {
    const { folder, queue, readiness, camera } = this.parts;
    const onProblem = (path: string, reason: string) => this.find("unreadable", path, reason);
    for (const page of inPages(scan(folder, { onProblem }), PAGE)) {
      const recordedKeys = await keysOfFiles(queue, page);
      const hashed = await pMap(
        page,
        async (photo, at) => {
          const sha256 = readiness.isReady(photo)
            ? await this.reading(photo, () => hashPhoto(photo))
            : void this.waiting++;
          if (!sha256) return [];
          const recorded = recordedKeys[at];
          const keys = [...candidateKeys(`${camera.name}/${photo.relative}`, sha256)];
          return [{ photo, sha256, recorded, keys: recorded ? [recorded, ...keys] : keys }];
        },
        SEVERAL,
      );
      const known = await findObjects(
        queue,
        hashed.flat().flatMap(({ keys }) => keys),
      );
      await pMap(
        hashed.flat(),
        ({ photo, sha256, recorded, keys }) => {
          const copies = keys.filter((key) => known.get(key)?.sha256 === sha256 && !known.get(key)?.replaced);
          if (recorded && known.has(recorded) && known.get(recorded)?.sha256 !== sha256) {
            return void this.find(
              "corrupt",
              photo.path,
              `the folder's copy has decayed since it was stored as ${recorded}`,
            );
          }
          return this.reading(photo, () => this.checkPhoto(photo, sha256, copies, recorded));
        },
        this.parts.repair ? FEW : SEVERAL,
      );
      await this.commit();
    }
  }

  private async reading<T>(photo: Photo, step: () => Promise<T>): Promise<T | undefined> {
    try {
      return await step();
    } catch (error) {
      if (error instanceof Changed) this.waiting++;
      else if (error instanceof Unreadable || error instanceof Refusal)
        this.find("unreadable", photo.path, error.message);
      else throw error;
      return undefined;
    }
  }

  /** `copies` are the keys that the index says hold this photo. */
  private async checkPhoto(photo: Photo, sha256: string, copies: string[], recorded?: string): Promise<void> {
    const { store, camera, repair } = this.parts;
    const wanted = `${camera.name}/${photo.relative}`;
    const faultyKey = copies.find((key) => this.faulty.has(key));
    let finding = this.faulty.get(faultyKey ?? "");
    if (!finding && copies.length > 0 && (recorded || !repair)) return;
    if (copies.length === 0) {
      this.count();
      finding = (await this.isStored(wanted, sha256))
        ? this.find("unindexed", wanted, "it is in the store, but not in the index")
        : this.find("missing", wanted, "it is in the folder, and has not been stored");
    }
    if (!repair) return;
    const content = await readPhoto(photo);
    const { key, written } = await this.guard.run((transfer) => place(store, wanted, content, transfer));
    content.recycle();
    const { path, fingerprint, size } = photo;
    const arrival = {
      key,
      written,
      sha256: content.sha256,
      size,
      path,
      fingerprint,
      damaged: content.isDamaged,
    };
    this.repairs.push({ imageId: imageId(camera, photo.relative), arrival, replaces: faultyKey });
    if (finding) finding.repaired = true;
  }

  private async isStored(wanted: string, sha256: string): Promise<boolean> {
    for (const key of candidateKeys(wanted, sha256)) {
      const found = await this.hash(key);
      if (found?.sha256 === sha256) return true;
      if (!found && key !== wanted) break;
    }
    return false;
  }

  /** Rebuilds the index for photos that are only in the store. */
  private async indexStrays(): Promise<void> {
    const { queue, store, camera } = this.parts;
    const keys: string[] = [];
    await this.guard.run((transfer) => store.list(({ key }) => keys.push(key), transfer));
    for (const page of inPages(keys, PAGE)) {
      const known = await findObjects(queue, page);
      await pMap(
        page.filter((key) => !known.has(key)),
        async (key) => {
          const found = await this.hash(key);
          if (!found) return;
          this.count();
          this.find("unindexed", key, "it is in the store, but not in the index", true);
          const image = imageId(camera, key.slice(camera.name.length + 1));
          this.repairs.push({ imageId: image, arrival: { key, ...found, written: false } });
        },
        SEVERAL,
      );
      await this.commit();
    }
  }
}
