// Temporary files on a WebDAV or S3 server: uploads that wait there for their name, and what earlier ones left.
import { posix } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pMap from "p-map";
import { shortHash } from "../../local/state.ts";
import { NotFromStore } from "../http/faults.ts";
import { type Content, type StoredFile, StoreFault, type StoreOptions, type Transfer } from "../store.ts";
import { TempNames } from "../temporaries.ts";

/** Uploads that end within this time share one listing. */
const GATHER_MS = 5;
const RIVAL_LOOK_MS = 100;
const RIVAL_WAIT_MS = 3000;
/** When a file is moved in the middle of a listing, rclone breaks it off and nginx answers 500. */
const LISTING_TRIES = 10;

interface Server {
  folder(): string;
  upload(key: string, content: Content, transfer: Transfer): Promise<void>;
  remove(key: string, transfer: Transfer): Promise<void>;
  walk(folder: string, take: (file: StoredFile) => unknown, transfer: Transfer): Promise<void>;
  corruptionFault(what: string): StoreFault;
}

export class Staging {
  private readonly names: TempNames;
  private nextListing: Promise<Map<string, number>> | undefined;
  private tidying: Promise<void> | undefined;
  private hasFailed = false;

  constructor(
    private readonly server: Server,
    private readonly options: StoreOptions,
  ) {
    this.names = new TempNames(options.writer);
  }

  /** Lends `use` a temporary name that no sweep touches meanwhile. IIS refuses an extension that it does not know. */
  withTemp<T>(purpose: string, use: (temp: string) => Promise<T>, extension = ".jpg"): Promise<T> {
    return this.names.withName((name) => use(`${this.server.folder()}/${name}`), `.${purpose}${extension}`);
  }

  /**
   * Sends `content` under a temporary name, checks its length, and lets `name` give it the real one.
   * False if that is taken, or another writer is about to take it.
   */
  async stage(key: string, content: Content, transfer: Transfer, name: (temp: string) => Promise<boolean>) {
    const { server } = this;
    await this.tidy(transfer);
    const [target, bytes] = [shortHash(key.normalize().toLowerCase()), content.sha256.slice(0, 16)];
    return this.withTemp(`${target}.${bytes}`, async (temp) => {
      let shouldRemove = true;
      try {
        await server.upload(temp, content, transfer);
        transfer.onSent?.();
        const listing = await this.list(transfer);
        const size = listing.get(temp);
        if (size !== content.size)
          throw server.corruptionFault(`kept ${size ?? 0} of the ${content.size} bytes of ${key}`);
        const isRival = (other: string) =>
          other.includes(`.${target}`) && !other.includes(`.${bytes}`) && !this.isStale(other);
        const isNamed = (await this.mayTakeName(temp, isRival, listing, transfer)) && (await name(temp));
        shouldRemove = !isNamed;
        return isNamed;
      } catch (error) {
        shouldRemove = !(error instanceof StoreFault && error.retryAfterMs);
        this.hasFailed ||= error instanceof StoreFault;
        throw error;
      } finally {
        // What cannot be removed now is left for a sweep.
        if (shouldRemove) await server.remove(temp, transfer).catch(() => {});
      }
    });
  }

  async sweep(isGone: StoreOptions["isGone"], transfer: Transfer): Promise<void> {
    const stale = [...(await this.list(transfer)).keys()].filter((key) => this.isStale(key, isGone));
    await pMap(stale, (key) => this.server.remove(key, transfer), { concurrency: 4 });
  }

  /** The size of each temporary file, from a listing that is asked for after this call. */
  list(transfer: Transfer): Promise<Map<string, number>> {
    this.nextListing ??= sleep(GATHER_MS).then(async () => {
      this.nextListing = undefined;
      for (let tries = 1; ; tries++) {
        const sizes = new Map<string, number>();
        try {
          await this.server.walk(this.server.folder(), ({ key, size }) => sizes.set(key, size), transfer);
          return sizes;
        } catch (error) {
          const mayPass = error instanceof NotFromStore || (error instanceof StoreFault && error.maybePhoto);
          if (!mayPass || tries === LISTING_TRIES) throw error;
          await sleep(tries * GATHER_MS);
        }
      }
    });
    return this.nextListing;
  }

  private isStale(key: string, isGone = this.options.isGone): boolean {
    return this.names.isStale(posix.basename(key), (writer) => isGone?.(writer) ?? false);
  }

  /**
   * On a link that keeps dropping, no run reaches its closing sweep. So one goes beside a run's first upload,
   * and one before the next upload after each failure.
   */
  private async tidy(transfer: Transfer): Promise<void> {
    const { hasFailed } = this;
    if (this.tidying && !hasFailed) return;
    this.hasFailed = false;
    // The upload meets the same trouble, and reports it.
    this.tidying = this.sweep(this.options.isGone, transfer).catch(() => {});
    if (hasFailed) await this.tidying;
  }

  /**
   * Servers look whether a name is free and then take it, so two writers at one instant can both succeed.
   * Each lists the temporary files after making its own, so at least one sees the other, and none takes the
   * name while it sees a rival. The one that sorts first waits a little for the others to give it up.
   */
  private async mayTakeName(
    temp: string,
    isRival: (other: string) => boolean,
    first: Map<string, number>,
    transfer: Transfer,
  ): Promise<boolean> {
    const began = performance.now();
    for (let listing = first; ; listing = await this.list(transfer)) {
      const rivals = [...listing.keys()].filter((other) => isRival(posix.basename(other)));
      if (rivals.length === 0) return true;
      if (rivals.some((rival) => rival < temp) || performance.now() - began > RIVAL_WAIT_MS) return false;
      await sleep(RIVAL_LOOK_MS);
    }
  }
}
