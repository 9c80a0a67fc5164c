// What every store on a server does, whatever its protocol. A subclass supplies the requests.
import { createHash, randomBytes } from "node:crypto";
import { shortHash } from "../../local/state.ts";
import { checkOutsideFolder, showsInFolder } from "../outside-folder.ts";
import {
  type Content,
  contentOf,
  MANIFEST_FOLDER,
  PhotoRefused,
  type PutResult,
  type Store,
  type StoredDetails,
  type StoredFile,
  StoreFault,
  type StoreOptions,
  type StoreWarning,
  type SweepOptions,
  TEMP_FOLDER,
  type Transfer,
} from "../store.ts";
import { cameraIdOf } from "../temporaries.ts";
import { corruptionFault, unlessNameRefused } from "./faults.ts";
import { checkNotEmptied, storeId } from "./identity.ts";
import { Staging } from "./staging.ts";

/** How long a check of the marker stays valid: between uploads, and while some are under way. */
export const MARKER_MS = { idle: 2000, busy: 60_000 };

/** Is told a file's size, if that is known. Returns the function that takes its bytes, or nothing to skip them. */
export type Receiver = (size: number | undefined) => ((chunk: Buffer) => unknown) | undefined;

export abstract class RemoteStore implements Store {
  readonly id: string;
  protected readonly staging: Staging;
  /** How the names of our own files begin. */
  protected ownPrefix = ".";
  /** Whether the marker was there at the last look. */
  protected hadMarker = false;
  /** Set when a folder has vanished. The store may have been emptied, so the next flush checks the marker. */
  protected mustCheckMarker = false;
  /** True of a store whose every flush checks the marker, so that a put seldom has to. */
  protected readonly checksMarkerAtFlush: boolean = false;
  /** Set after a name was taken. The next ones often are too, as after Redis was wiped, and checking saves an upload. */
  private lookFirst = false;
  private looking: Promise<void> | undefined;
  private lookedAt = Number.NEGATIVE_INFINITY;
  private putting = 0;

  constructor(
    readonly label: string,
    protected readonly options: StoreOptions,
  ) {
    this.id = storeId(label, options.access);
    this.staging = new Staging(
      {
        label,
        folder: () => this.temps,
        upload: (...args) => this.upload(...args),
        stat: (...args) => this.stat(...args),
        remove: (...args) => this.remove(...args),
        walk: (...args) => this.walk(...args),
      },
      options,
    );
  }

  abstract stat(key: string, transfer: Transfer): Promise<StoredDetails | undefined>;
  abstract setDate(key: string, mtimeMs: number, transfer: Transfer, content?: Content): Promise<boolean>;
  abstract opens(key: string, transfer: Transfer): Promise<boolean>;
  abstract remove(key: string, transfer: Transfer): Promise<void>;
  abstract cameras(transfer: Transfer): Promise<string[]>;
  abstract close(): void;

  /** Stores `content` whole under `key`. False if the name is taken. */
  protected abstract create(key: string, content: Content, transfer: Transfer): Promise<boolean>;
  /** Writes a temporary file. */
  protected abstract upload(key: string, content: Content, transfer: Transfer): Promise<void>;
  /** False if there is no such file. */
  protected abstract download(key: string, receiver: Receiver, transfer: Transfer): Promise<boolean>;
  /** Calls `take` for every file below `folder`. Passes over our own folders, and names that begin with a dot. */
  protected abstract walk(
    folder: string,
    take: (file: StoredFile) => unknown,
    transfer: Transfer,
  ): Promise<void>;
  /** Throws unless it is the store that answers. */
  protected abstract hasMarker(transfer: Transfer): Promise<boolean>;
  protected abstract makeMarker(transfer: Transfer): Promise<void>;
  /** What the owner of a working store should know. */
  protected abstract warnings(transfer: Transfer): Promise<StoreWarning[]>;

  protected get temps(): string {
    return this.ownKey(TEMP_FOLDER.slice(1));
  }

  /** Each camera has its own marker. Otherwise one camera's `--new-store` would hide an emptied store from another. */
  protected get marker(): string {
    return this.ownKey(`optocam-store-${shortHash(this.id + cameraIdOf(this.options.writer))}`);
  }

  /** Makes a marker that is an empty folder. Making our other folders beside it saves the first sync their round trips. */
  protected async makeOwnFolders(make: (folder: string) => Promise<void>): Promise<void> {
    const others = [this.temps, this.ownKey(MANIFEST_FOLDER)];
    // Whatever needs one of the others tries again, and reports why it cannot be made.
    await Promise.all([make(this.marker), Promise.allSettled(others.map(make))]);
  }

  protected ownKey(name: string): string {
    return `${this.options.camera}/${this.ownPrefix}${name}`;
  }

  async ownFolder(name: string, transfer: Transfer): Promise<string> {
    // The first look at the marker finds out how our names must begin.
    await this.checkMarker(transfer, Number.POSITIVE_INFINITY);
    return this.ownKey(name);
  }

  reach(transfer: Transfer): Promise<void> {
    return this.checkMarker(transfer);
  }

  async put(key: string, content: Content, transfer: Transfer): Promise<PutResult> {
    await this.checkMarker(
      transfer,
      this.putting > 0 || this.checksMarkerAtFlush ? MARKER_MS.busy : MARKER_MS.idle,
    );
    this.putting++;
    try {
      const found = this.lookFirst && (await unlessNameRefused(this.compare(key, content, transfer)));
      if (found) return found;
      this.lookFirst = false;
      if (await this.create(key, content, transfer)) return "stored";
      this.lookFirst = true;
      // A name that is taken and holds no file is a folder's, or another writer's.
      return (await this.compare(key, content, transfer)) ?? "different";
    } catch (error) {
      // A refusal counts against the photo, so make sure that it came from the store and not from a login page.
      if (error instanceof PhotoRefused) await this.checkMarker(transfer, 0);
      throw error;
    } finally {
      this.putting--;
    }
  }

  /** Relies on the server's answer to each `put` for durability. A protocol that can sync a folder adds that. */
  async flush(transfer: Transfer): Promise<void> {
    if (!this.mustCheckMarker) return;
    await this.checkMarker(transfer, 0);
    this.mustCheckMarker = false;
  }

  read(key: string, take: (chunk: Buffer) => unknown, transfer: Transfer): Promise<boolean> {
    return this.download(key, () => take, transfer);
  }

  list(take: (file: StoredFile) => unknown, transfer: Transfer, folder = this.options.camera): Promise<void> {
    return this.walk(folder, take, transfer);
  }

  sweep(isGone: (writer: string) => boolean, transfer: Transfer, options: SweepOptions = {}): Promise<void> {
    return this.staging.sweep(isGone, transfer, options);
  }

  /** Makes every kind of request that a sync does. */
  async probe(transfer: Transfer, size = 1024): Promise<void> {
    const content = contentOf(randomBytes(size));
    await this.checkMarker(transfer);
    await this.staging.withTemp("probe", async (temp) => {
      await this.staging.list(transfer);
      await this.create(temp, content, transfer);
      try {
        if ((await this.compare(temp, content, transfer)) !== "same")
          throw corruptionFault(this.label, "gave back other bytes than it was given");
        checkOutsideFolder(this.label, temp, this.options);
      } finally {
        await this.remove(temp, transfer);
      }
    });
  }

  async examine(transfer: Transfer, size: number): Promise<StoreWarning[]> {
    await this.probe(transfer, size);
    return this.warnings(transfer);
  }

  /** Reads the content only if the length matches. Undefined if there is no such file. */
  protected async compare(key: string, { size, sha256 }: Content, transfer: Transfer) {
    const hash = createHash("sha256");
    let isRead = false;
    const receiver: Receiver = (storedSize = size) => {
      isRead = storedSize === size;
      return isRead ? (chunk) => hash.update(chunk) : undefined;
    };
    if (!(await this.download(key, receiver, transfer))) return undefined;
    return isRead && hash.digest("hex") === sha256 ? "same" : "different";
  }

  protected async checkMarker(transfer: Transfer, trustMs = MARKER_MS.idle): Promise<void> {
    if (performance.now() - this.lookedAt < trustMs) return;
    this.looking ??= this.lookAtMarker(transfer).finally(() => {
      this.looking = undefined;
    });
    await this.looking;
  }

  /** A store with no marker may be new, written by an earlier release, or emptied. Its photos tell which. */
  private async lookAtMarker(transfer: Transfer): Promise<void> {
    const { recorded } = this.options;
    this.lookedAt = Number.NEGATIVE_INFINITY;
    this.hadMarker = await this.hasMarker(transfer);
    if (!this.hadMarker && recorded) {
      await checkNotEmptied(this, await recorded(), transfer);
      await this.makeMarker(transfer);
    }
    if (recorded && showsInFolder(this.label, this.marker, this.options))
      await this.checkNotInFolder(transfer);
    this.lookedAt = performance.now();
  }

  /** Each sync would store the last one's copies again. The marker is no proof: the folder may be a copy of the store. */
  private checkNotInFolder(transfer: Transfer): Promise<void> {
    return this.staging.withTemp("probe", async (temp) => {
      await this.upload(temp, contentOf(randomBytes(16)), transfer);
      const isInFolder = showsInFolder(this.label, temp, this.options);
      await this.remove(temp, transfer);
      if (!isInFolder) return;
      throw new StoreFault(`The store ${this.label} would put the photos back in their own folder.`, {
        hint: `Give --to a place outside ${this.options.folder}. With --from, you can also leave --to out.`,
        isLasting: true,
      });
    });
  }
}
