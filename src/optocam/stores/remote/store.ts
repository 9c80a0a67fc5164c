// What WebDAV and S3 stores have in common.
import { createHash, randomBytes } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { readState, shortHash, writeState } from "../../local/state.ts";
import type { HttpClient, HttpRequest } from "../http/client.ts";
import { notFromStore } from "../http/faults.ts";
import { checkOutsideFolder } from "../outside-folder.ts";
import {
  Archived,
  type Content,
  contentOf,
  hashStored,
  PhotoRefused,
  type PutResult,
  type Recorded,
  type Store,
  type StoredDetails,
  type StoredFile,
  StoreFault,
  type StoreOptions,
  type StoreWarning,
  TEMP_FOLDER,
  type Transfer,
} from "../store.ts";
import { Staging } from "./staging.ts";

/** How long a look at the marker holds: between uploads, and while some are under way. */
const MARKER_MS = { idle: 2000, busy: 60_000 };
/** What servers answer to a name that they cannot hold, besides 500. */
const NAME_STATUSES = [400, 403, 404, 405, 409, 414, 415, 422];

/** Known without a request, so that an idle sync makes none. `--new-store` makes it another one. */
function idOf(address: string, access: StoreOptions["access"]): string {
  const memory = `stores/${shortHash(address)}.json`;
  if (access === "new") writeState(memory, { path: address, id: randomBytes(8).toString("hex") });
  const derived = createHash("sha256").update(address).digest("hex").slice(0, 16);
  return readState<{ id: string }>(memory)?.id ?? derived;
}

/** A login page also comes with a 200. */
const looksLikeFile = (headers: IncomingHttpHeaders) =>
  Boolean(headers.etag ?? headers["last-modified"]) && !/html/i.test(headers["content-type"] ?? "");

const mayBeName = (error: unknown): error is StoreFault | PhotoRefused =>
  error instanceof PhotoRefused
    ? !error.isLimit && NAME_STATUSES.includes(error.status ?? 0)
    : error instanceof StoreFault && error.maybePhoto && error.status === 500;

export abstract class RemoteStore implements Store {
  readonly id: string;
  protected readonly staging: Staging;
  /** How the names of our own files begin. */
  protected ownPrefix = ".";
  /** Whether the marker was there at the last look. */
  protected hadMarker = false;
  /** Set where something suggests that the store has changed, so that the next flush looks. */
  protected mustCheckMarker = false;
  /** Taken names come in runs, as after Redis was wiped. Looking first then saves sending each photo. */
  private lookFirst = false;
  private looking: Promise<void> | undefined;
  private lookedAt = Number.NEGATIVE_INFINITY;
  private putting = 0;

  constructor(
    readonly label: string,
    protected readonly http: HttpClient,
    protected readonly options: StoreOptions,
  ) {
    this.id = idOf(label, options.access);
    this.staging = new Staging(
      {
        folder: () => this.temps,
        upload: (...args) => this.upload(...args),
        remove: (...args) => this.remove(...args),
        walk: (...args) => this.walk(...args),
        corruptionFault: (what) => this.corruptionFault(what),
      },
      options,
    );
  }

  abstract stat(key: string, transfer: Transfer): Promise<StoredDetails | undefined>;
  abstract setDate(key: string, mtimeMs: number, transfer: Transfer, content?: Content): Promise<boolean>;

  /** False if the name is taken. */
  protected abstract create(key: string, content: Content, transfer: Transfer): Promise<boolean>;
  /** Writes a temporary file. */
  protected abstract upload(key: string, content: Content, transfer: Transfer): Promise<void>;
  protected abstract remove(key: string, transfer: Transfer): Promise<void>;
  /** False if there is no such file. */
  protected abstract get(
    key: string,
    asked: Pick<HttpRequest, "sink" | "headers">,
    transfer: Transfer,
  ): Promise<boolean>;
  /** A file's size from an answer in the protocol's own XML, which no login page gives. */
  protected abstract listedSize(key: string, transfer: Transfer): Promise<number | undefined>;
  /** Hands over every file below `folder`, except our own and what has a name with a leading dot below it. */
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

  /** Each camera has its own, so that one's fresh start hides nothing from another of the same name. */
  protected get marker(): string {
    return this.ownKey(`optocam-store-${shortHash(this.id + this.options.writer.split("-")[0])}`);
  }

  protected ownKey(name: string): string {
    return `${this.options.camera}/${this.ownPrefix}${name}`;
  }

  async put(key: string, content: Content, transfer: Transfer): Promise<PutResult> {
    await this.checkMarker(transfer, this.putting > 0 ? MARKER_MS.busy : MARKER_MS.idle);
    this.putting++;
    try {
      const found =
        this.lookFirst &&
        (await this.compare(key, content, transfer).catch((error) =>
          mayBeName(error) ? undefined : Promise.reject(error),
        ));
      if (found) return found;
      this.lookFirst = false;
      if (await this.create(key, content, transfer)) return "stored";
      this.lookFirst = true;
      // A name that is taken and holds no file is a folder's, or another writer's.
      return (await this.compare(key, content, transfer)) ?? "different";
    } catch (error) {
      // A refusal counts against a photo, so it must be the store's own.
      if (error instanceof PhotoRefused) await this.checkMarker(transfer, 0);
      throw error;
    } finally {
      this.putting--;
    }
  }

  /** The server's answer to each `put` is all the promise of durability that these protocols give. */
  async flush(transfer: Transfer): Promise<void> {
    if (!this.mustCheckMarker) return;
    await this.checkMarker(transfer, 0);
    this.mustCheckMarker = false;
  }

  read(key: string, take: (chunk: Buffer) => unknown, transfer: Transfer): Promise<boolean> {
    return this.download(key, () => take, transfer);
  }

  async opens(key: string, transfer: Transfer): Promise<boolean> {
    let isFile = false;
    const sink: HttpRequest["sink"] = (headers) => {
      isFile = looksLikeFile(headers) || headers["content-range"] !== undefined;
      return () => {};
    };
    if (!(await this.get(key, { sink, headers: { range: "bytes=0-0" } }, transfer))) return false;
    return isFile || (await this.listedSize(key, transfer)) !== undefined;
  }

  list(take: (file: StoredFile) => unknown, transfer: Transfer): Promise<void> {
    return this.walk(this.options.camera, take, transfer);
  }

  sweep(isGone: (writer: string) => boolean, transfer: Transfer): Promise<void> {
    return this.staging.sweep(isGone, transfer);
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
          throw this.corruptionFault("gave back other bytes than it was given");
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

  close(): void {
    this.http.close();
  }

  /** Reads the content only if the length matches. Undefined if there is no such file. */
  protected async compare(key: string, { size, sha256 }: Content, transfer: Transfer) {
    const hash = createHash("sha256");
    let isRead = false;
    const sink: HttpRequest["sink"] = (headers) => {
      isRead = Number(headers["content-length"] ?? size) === size;
      return isRead ? (chunk) => hash.update(chunk) : undefined;
    };
    if (!(await this.download(key, sink, transfer))) return undefined;
    return isRead && hash.digest("hex") === sha256 ? "same" : "different";
  }

  /**
   * Runs `step`, which uses a photo's name. If that fails, `control` does the same under a plain name.
   * Where only the photo's name fails, before and after, it is the cause, whatever other photos meet.
   */
  protected async detectRefusedName<T>(step: () => Promise<T>, control: () => Promise<boolean>): Promise<T> {
    try {
      return await step();
    } catch (first) {
      if (!mayBeName(first) || !(await control().catch(() => false))) throw first;
      return step().catch((again) => {
        if (!mayBeName(again) || again.status !== first.status) throw again;
        throw new PhotoRefused("name", `${again.message} It takes other names.`, {
          hint: "Rename the photo, or see the server's rules for names and extensions.",
          isCertain: true,
        });
      });
    }
  }

  protected corruptionFault(what: string): StoreFault {
    return new StoreFault(`The store ${this.label} ${what}.`, {
      hint: "Check its free space, and any proxy in front of it. Nothing is lost.",
      maybePhoto: true,
    });
  }

  private async download(key: string, sink: NonNullable<HttpRequest["sink"]>, transfer: Transfer) {
    let headers: IncomingHttpHeaders = {};
    let bytes = 0;
    const counting: HttpRequest["sink"] = (given) => {
      headers = given;
      const take = sink(given);
      if (!take) return undefined;
      return (chunk) => {
        bytes += chunk.length;
        return take(chunk);
      };
    };
    if (!(await this.get(key, { sink: counting }, transfer))) return false;
    await this.checkIsFile(key, headers, Number(headers["content-length"] ?? bytes), transfer);
    return true;
  }

  /** An answer that may be a login page counts only if the store lists a file of its size. */
  protected async checkIsFile(key: string, headers: IncomingHttpHeaders, size: number, transfer: Transfer) {
    if (!looksLikeFile(headers) && (await this.listedSize(key, transfer)) !== size)
      throw notFromStore(this.label, key);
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
      if (!(await this.holdsMostOf(await recorded(), transfer))) {
        throw new StoreFault(
          `The store ${this.label} has been emptied or replaced: photos that were stored there are gone.`,
          {
            hint: "Check that its disk is mounted. If it is meant to be new, send everything again: optocam sync --new-store",
            isLasting: true,
          },
        );
      }
      await this.makeMarker(transfer);
    }
    this.lookedAt = performance.now();
  }

  /** Some may have been culled. One is read, since another store may have the same names and sizes. */
  private async holdsMostOf(sample: Recorded[], transfer: Transfer): Promise<boolean> {
    const found = await Promise.all(sample.map(({ key }) => this.stat(key, transfer)));
    const held = sample.filter(({ size }, at) => found[at]?.size === size).sort((a, b) => a.size - b.size);
    if (held.length < sample.length / 2) return false;
    for (const { key, sha256 } of held) {
      const stored = await hashStored(this, key, transfer).catch((error) =>
        error instanceof Archived ? { sha256 } : Promise.reject(error),
      );
      if (stored?.sha256 === sha256) return true;
    }
    return sample.length === 0;
  }
}
