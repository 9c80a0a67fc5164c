// Reads stored copies, compares them with their records, and collects what a verification finds.
import pMap from "p-map";
import { messageOf } from "../../../core/failure.ts";
import type { ManifestRecord } from "../../manifest/piece.ts";
import type { Manifest } from "../../manifest/read.ts";
import { identityOf } from "../../manifest/records.ts";
import { FileChanged, Unreadable } from "../../photos/reading.ts";
import { StallGuard } from "../../stores/stall.ts";
import {
  Archived,
  hashStored,
  PhotoRefused,
  type Recorded,
  type Store,
  type StoredDetails,
  StoreFault,
} from "../../stores/store.ts";

export interface VerifyFinding {
  kind: "missing" | "corrupt" | "unindexed" | "unreadable";
  /** A key in the store, or a path in the folder. */
  name: string;
  reason: string;
  repaired: boolean;
}

export const CHECKS = { concurrency: 8 };

export class VerifyReport {
  readonly findings: VerifyFinding[] = [];
  /** Photos that left the folder before the camera changed to this store. They are no fault of this one. */
  readonly inEarlierStores: { key: string; store: string }[] = [];
  /** Copies that could not be read without restoring them. */
  readonly archivedKeys = new Set<string>();
  checked = 0;
  waiting = 0;
  dated = 0;
  /** Copies whose date the store would not change. */
  undated = 0;
  /** Files in the store that no manifest names. Counted only where there is no folder to compare with. */
  notInManifest = 0;

  constructor(private readonly onChecked: (count: number) => void) {}

  count(): void {
    this.onChecked(++this.checked);
  }

  add(kind: VerifyFinding["kind"], name: string, reason: string, repaired = false): VerifyFinding {
    const finding = { kind, name, reason, repaired };
    this.findings.push(finding);
    return finding;
  }
}

/** A photo that should be in the store. */
export const isExpected = ({ replaced, forgotten }: Pick<ManifestRecord, "replaced" | "forgotten">) =>
  !replaced && !forgotten;

export class StoredCopies {
  readonly guard: StallGuard;
  /** By `identityOf`: the copies whose content is not what was stored. */
  readonly faulty = new Map<string, VerifyFinding>();
  /** Keys that the store would not give, so that nothing is known of their content. */
  readonly unread = new Set<string>();

  constructor(
    private readonly store: Store,
    private readonly report: VerifyReport,
    private readonly mayWrite = false,
  ) {
    this.guard = new StallGuard(store.label);
  }

  stat(key: string) {
    return this.guard.run((transfer) => this.store.stat(key, transfer));
  }

  /** An archived copy cannot be read, so it gives its size and any hash that its upload left. */
  async hash(key: string): Promise<StoredDetails | undefined> {
    try {
      return await this.guard.run((transfer) => hashStored(this.store, key, transfer));
    } catch (error) {
      if (!(error instanceof Archived)) throw error;
      this.report.archivedKeys.add(key);
      return this.stat(key);
    }
  }

  /** `others` are records that may have taken one of these keys after its photo was deleted. */
  async check(records: Recorded[], others: Recorded[] = []): Promise<void> {
    const { report } = this;
    const checkOne = async (record: Recorded) => {
      const { key, sha256, size } = record;
      const reading = await this.attempt(key, async () => ({ found: await this.hash(key) }));
      report.count();
      if (!reading) return void this.unread.add(key);
      const { found } = reading;
      if (found?.size === size && (found.sha256 ?? sha256) === sha256) return;
      const finding =
        found && !others.some((other) => other.key === key && other.sha256 === found.sha256)
          ? report.add("corrupt", key, "the store's copy is not what was stored")
          : report.add(
              "missing",
              key,
              `it was stored, and ${found ? "another photo now has its name" : "is no longer there"}`,
            );
      this.faulty.set(identityOf(record), finding);
    };
    await pMap(records, checkOne, CHECKS);
  }

  isIntact(record: Pick<Recorded, "key" | "sha256">): boolean {
    return !this.faulty.has(identityOf(record)) && !this.unread.has(record.key);
  }

  /** Adds a finding for each damaged piece, and gives them. */
  checkPieces({ damaged, folder }: Manifest): Promise<VerifyFinding[]> {
    return pMap(damaged, async ({ name }) =>
      this.report.add("corrupt", await folder.keyOf(name), "this piece of the manifest cannot be read"),
    );
  }

  /** Runs a step for one photo or key. A failure of its own is a finding, and the others go on. */
  async attempt<T>(name: string, step: () => Promise<T>): Promise<T | undefined> {
    try {
      return await step();
    } catch (error) {
      if (error instanceof FileChanged) this.report.waiting++;
      else if (
        error instanceof Unreadable ||
        error instanceof PhotoRefused ||
        (await this.isPhotosFault(error))
      )
        this.report.add("unreadable", name, messageOf(error));
      else throw error;
      return undefined;
    }
  }

  /** A 403 or a 500 for one name must not keep the other photos from repair, if the store takes another file. */
  private async isPhotosFault(error: unknown): Promise<boolean> {
    if (!(this.mayWrite && error instanceof StoreFault && error.maybePhoto)) return false;
    await this.guard.run((transfer) => this.store.probe(transfer));
    return true;
  }
}
