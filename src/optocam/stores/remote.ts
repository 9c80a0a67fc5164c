// What WebDAV and S3 stores have in common.
import { createHash, randomBytes } from "node:crypto";
import { posix } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { readState, shortHash, writeState } from "../local/state.ts";
import type { HttpClient, Reply, Request } from "./http/client.ts";
import { BadXml, type Fields, xmlReader } from "./http/xml.ts";
import {
  type Content,
  contentOf,
  type PutResult,
  type Store,
  type StoredDetails,
  type StoredFile,
  StoreFault,
  type StoreOptions,
  TEMP_FOLDER,
  type Transfer,
} from "./store.ts";
import { Temporaries } from "./temporaries.ts";

/** Uploads that end within this time share one listing. */
const GATHER_MS = 5;
const RIVAL_LOOK_MS = 100;
/** When a file is moved in the middle of a listing, rclone breaks it off and nginx answers 500. */
const LISTING_TRIES = 10;

class BrokenListing extends StoreFault {}

/** Known without a request, so that an idle sync makes none. `--new-store` makes it another one. */
function idOf(address: string, access: StoreOptions["access"]): string {
  const memory = `stores/${shortHash(address)}.json`;
  if (access === "new") writeState(memory, { path: address, id: randomBytes(8).toString("hex") });
  const derived = createHash("sha256").update(address).digest("hex").slice(0, 16);
  return readState<{ id: string }>(memory)?.id ?? derived;
}

export abstract class RemoteStore implements Store {
  readonly id: string;
  protected readonly temps: string;
  /** Taken names come in runs, as after Redis was wiped. Looking first then saves sending each photo. */
  private lookFirst = false;
  private readonly names: Temporaries;
  private nextListing: Promise<Map<string, number>> | undefined;

  constructor(
    readonly label: string,
    protected readonly http: HttpClient,
    protected readonly options: StoreOptions,
  ) {
    this.id = idOf(label, options.access);
    this.temps = `${options.camera}/${TEMP_FOLDER}`;
    this.names = new Temporaries(options.writer);
  }

  abstract stat(key: string, transfer: Transfer): Promise<StoredDetails | undefined>;
  abstract setDate(key: string, mtimeMs: number, transfer: Transfer, content?: Content): Promise<boolean>;

  /** How long another writer may take to give its upload a name, once it has decided to. */
  protected abstract readonly turnMs: number;
  /** False if the name is taken. */
  protected abstract create(key: string, content: Content, transfer: Transfer): Promise<boolean>;
  /** Writes a temporary file. */
  protected abstract upload(key: string, content: Content, transfer: Transfer): Promise<void>;
  protected abstract remove(key: string, transfer: Transfer): Promise<void>;
  /** False if there is no such file. */
  protected abstract get(key: string, sink: Request["sink"], transfer: Transfer): Promise<boolean>;
  /** Hands over every file below `folder`, except what has a name with a leading dot below it. */
  protected abstract walk(
    folder: string,
    take: (file: StoredFile) => unknown,
    transfer: Transfer,
  ): Promise<void>;

  async put(key: string, content: Content, transfer: Transfer): Promise<PutResult> {
    const found = this.lookFirst && (await this.compare(key, content, transfer));
    if (found) return found;
    this.lookFirst = false;
    if (await this.create(key, content, transfer)) return "stored";
    this.lookFirst = true;
    // A name that is taken and holds no file is a folder's.
    return (await this.compare(key, content, transfer)) ?? "different";
  }

  /** The server's answer to each `put` is all the promise that these protocols give. */
  async flush(): Promise<void> {}

  read(key: string, take: (chunk: Buffer) => unknown, transfer: Transfer): Promise<boolean> {
    return this.get(key, () => take, transfer);
  }

  list(take: (file: StoredFile) => unknown, transfer: Transfer): Promise<void> {
    return this.walk(this.options.camera, take, transfer);
  }

  async sweep(isGone: (writer: string) => boolean, transfer: Transfer): Promise<void> {
    const keys = [...(await this.listTemps(transfer)).keys()];
    for (const key of keys.filter((key) => this.names.isStale(posix.basename(key), isGone))) {
      await this.remove(key, transfer);
    }
  }

  /** Makes every kind of request that a sync does. */
  probe(transfer: Transfer, size = 1024): Promise<void> {
    const content = contentOf(randomBytes(size));
    return this.withTemp("probe", async (temp) => {
      await this.listTemps(transfer);
      await this.create(temp, content, transfer);
      const found = await this.compare(temp, content, transfer);
      await this.remove(temp, transfer);
      if (found !== "same") throw this.altered("gave back other bytes than it was given");
    });
  }

  close(): void {
    this.http.close();
  }

  /** Reads the content only if the length matches. Undefined if there is no such file. */
  protected async compare(key: string, { size, sha256 }: Content, transfer: Transfer) {
    const hash = createHash("sha256");
    let isRead = false;
    const sink: Request["sink"] = (headers) => {
      isRead = Number(headers["content-length"] ?? size) === size;
      return isRead ? (chunk) => hash.update(chunk) : undefined;
    };
    if (!(await this.get(key, sink, transfer))) return undefined;
    return isRead && hash.digest("hex") === sha256 ? "same" : "different";
  }

  /** Sends `content` under a temporary name, checks its length, and lets `name` give it the real one. */
  protected staged(
    key: string,
    content: Content,
    transfer: Transfer,
    name: (temp: string) => Promise<boolean>,
  ): Promise<boolean> {
    return this.withTemp(shortHash(key.normalize().toLowerCase()), async (temp) => {
      let shouldRemove = true;
      try {
        await this.upload(temp, content, transfer);
        transfer.onSent?.();
        const listing = await this.listTemps(transfer);
        const size = listing.get(temp);
        if (size !== content.size)
          throw this.altered(`kept ${size ?? 0} of the ${content.size} bytes of ${key}`);
        await this.awaitTurn(key, temp, listing, transfer);
        const isNamed = await name(temp);
        shouldRemove = !isNamed;
        return isNamed;
      } catch (error) {
        shouldRemove = !(error instanceof StoreFault && error.retryAfterMs);
        throw error;
      } finally {
        // What cannot be removed now is left for a sweep.
        if (shouldRemove) await this.remove(temp, transfer).catch(() => {});
      }
    });
  }

  /** Lends `use` a temporary name that ends in `purpose`. No sweep touches it meanwhile. */
  protected withTemp<T>(purpose: string, use: (temp: string) => Promise<T>): Promise<T> {
    return this.names.lend((name) => use(`${this.temps}/${name}`), `.${purpose}`);
  }

  /** Runs a request whose answer is a list in XML. Gives the fields outside the items. */
  protected async readXml(
    item: string,
    take: (fields: Fields) => unknown,
    ask: (sink: Request["sink"]) => Promise<Reply>,
  ): Promise<{ reply: Reply; rest: Fields }> {
    const reader = xmlReader(item, take);
    try {
      return { reply: await ask(() => reader.write), rest: reader.end() };
    } catch (error) {
      if (!(error instanceof BadXml)) throw error;
      throw this.notAListing();
    }
  }

  protected notAListing(): StoreFault {
    return new BrokenListing(`The store ${this.label} gave something other than a list of files.`, {
      hint: "Check the address, and that no login page stands in the way.",
    });
  }

  private altered(what: string): StoreFault {
    return new StoreFault(`The store ${this.label} ${what}.`, {
      hint: "Check its free space, and any proxy in front of it. Nothing is lost.",
      maybePhoto: true,
    });
  }

  /** The size of each temporary file, from a listing that is asked for after this call. */
  private listTemps(transfer: Transfer): Promise<Map<string, number>> {
    this.nextListing ??= sleep(GATHER_MS).then(async () => {
      this.nextListing = undefined;
      for (let tries = 1; ; tries++) {
        const sizes = new Map<string, number>();
        try {
          await this.walk(this.temps, ({ key, size }) => sizes.set(key, size), transfer);
          return sizes;
        } catch (error) {
          const mayPass = error instanceof BrokenListing || (error instanceof StoreFault && error.maybePhoto);
          if (!mayPass || tries === LISTING_TRIES) throw error;
          await sleep(tries * GATHER_MS);
        }
      }
    });
    return this.nextListing;
  }

  /**
   * Servers look whether a name is free and then take it, so two writers at one instant can both succeed.
   * Each lists the temporary files after making its own, so at least one sees the other, and holds back:
   * until the name is taken or the rival is gone, or else one turn more than each rival that sorts first.
   */
  private async awaitTurn(key: string, temp: string, first: Map<string, number>, transfer: Transfer) {
    const seen = new Set<string>();
    let lastArrival = 0;
    for (let listing = first; ; listing = await this.listTemps(transfer)) {
      const rivals = [...listing.keys()].filter(
        (other) => other !== temp && other.endsWith(posix.extname(temp)),
      );
      if (rivals.length === 0) return;
      if (rivals.some((rival) => !seen.has(rival))) lastArrival = performance.now();
      for (const rival of rivals) seen.add(rival);
      const turns = 1 + rivals.filter((rival) => rival < temp).length;
      if (performance.now() - lastArrival >= turns * this.turnMs) return;
      if (await this.exists(key, transfer)) return;
      await sleep(RIVAL_LOOK_MS);
    }
  }

  protected exists(key: string, transfer: Transfer): Promise<boolean> {
    return this.get(key, () => undefined, transfer);
  }
}
