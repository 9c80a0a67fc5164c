// Temporary files on a server: uploads that wait there for their name, and what earlier ones left.
import { posix } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pMap from "p-map";
import { poll, retry } from "../../../core/wait.ts";
import { shortHash } from "../../local/state.ts";
import { shouldKeepPart } from "../resume.ts";
import {
  type Content,
  NotFromStore,
  type StoredDetails,
  type StoredFile,
  StoreFault,
  type StoreOptions,
  type SweepOptions,
  type Transfer,
} from "../store.ts";
import { TempNames } from "../temporaries.ts";
import { corruptionFault } from "./faults.ts";

/** Uploads that end within this time share one listing. */
const GATHER_MS = 5;
/** How long to wait for another writer to give up a name. */
const CONFLICT_WAIT = { everyMs: 100, forMs: 3000 };
/** When a file is moved in the middle of a listing, rclone breaks it off and nginx answers 500. */
const LISTING_RETRIES = { retries: 9, minTimeout: 5, maxTimeout: 50 };

interface Server {
  label: string;
  folder(): string;
  upload(key: string, content: Content, transfer: Transfer): Promise<void>;
  stat(key: string, transfer: Transfer): Promise<StoredDetails | undefined>;
  remove(key: string, transfer: Transfer): Promise<void>;
  walk(folder: string, take: (file: StoredFile) => unknown, transfer: Transfer): Promise<void>;
}

export class Staging {
  private readonly names: TempNames;
  private nextListing: Promise<Map<string, number>> | undefined;
  private sweeping: Promise<void> | undefined;
  private hasFailed = false;

  constructor(
    private readonly server: Server,
    private readonly options: StoreOptions,
  ) {
    this.names = new TempNames(options.writer);
  }

  /** Calls `use` with a temporary name that no sweep touches meanwhile. IIS refuses an extension that it does not know. */
  withTemp<T>(purpose: string, use: (temp: string) => Promise<T>, extension = ".jpg"): Promise<T> {
    return this.names.withName((name) => use(`${this.server.folder()}/${name}`), `.${purpose}${extension}`);
  }

  /** As `withTemp`, and removes the file if `use` fails. */
  withUpload<T>(purpose: string, transfer: Transfer, use: (temp: string) => Promise<T>): Promise<T> {
    return this.withTemp(purpose, (temp) =>
      use(temp).catch(async (error) => {
        this.hasFailed ||= error instanceof StoreFault;
        if (!(error instanceof StoreFault && error.retryAfterMs)) await this.discard(temp, transfer);
        throw error;
      }),
    );
  }

  /** Calls `use` with the key of this photo's partial upload. If the link fails, that stays for the next attempt. */
  withPart<T>(
    key: string,
    content: Content,
    transfer: Transfer,
    use: (part: string) => Promise<T>,
    extension = ".jpg",
  ): Promise<T> {
    const useName = async (name: string) => {
      const part = `${this.server.folder()}/${name}`;
      return use(part).catch(async (error) => {
        if (!shouldKeepPart(error, transfer)) await this.discard(part, transfer);
        throw error;
      });
    };
    return this.names.withPartName(key, content, useName, extension);
  }

  /**
   * Lets `upload` put `content` under a temporary name, checks its length, and lets `name` give it the real one.
   * False if that is taken, or another writer is about to take it.
   */
  async stage(
    key: string,
    content: Content,
    transfer: Transfer,
    name: (temp: string) => Promise<boolean>,
    upload = (temp: string) => this.server.upload(temp, content, transfer),
  ): Promise<boolean> {
    await this.sweepIfDue(transfer);
    const [target, bytes] = [shortHash(key.normalize().toLowerCase()), content.sha256.slice(0, 16)];
    return this.withUpload(`${target}.${bytes}`, transfer, async (temp) => {
      await upload(temp);
      transfer.onSent?.();
      const listing = await this.list(transfer);
      const size = listing.get(temp);
      if (size !== content.size)
        throw corruptionFault(this.server.label, `kept ${size ?? 0} of the ${content.size} bytes of ${key}`);
      const isConflict = (other: string) =>
        other.includes(`.${target}`) && !other.includes(`.${bytes}`) && !this.isStale(other);
      const isNamed = (await this.mayTakeName(temp, isConflict, listing, transfer)) && (await name(temp));
      if (!isNamed) await this.discard(temp, transfer);
      return isNamed;
    });
  }

  /** Without `parts`, every partial upload stays. */
  async sweep(isGone: StoreOptions["isGone"], transfer: Transfer, parts?: SweepOptions): Promise<void> {
    const { server, names } = this;
    const isAbandoned = (key: string) =>
      parts && names.isAbandonedPart(posix.basename(key), parts, () => server.stat(key, transfer));
    const sweepOne = async (key: string) => {
      if (this.isStale(key, isGone) || (await isAbandoned(key))) await server.remove(key, transfer);
    };
    await pMap((await this.list(transfer)).keys(), sweepOne, { concurrency: 4 });
  }

  /** The size of each temporary file, from a listing that is asked for after this call. */
  list(transfer: Transfer): Promise<Map<string, number>> {
    const listOnce = async () => {
      const sizes = new Map<string, number>();
      await this.server.walk(this.server.folder(), ({ key, size }) => sizes.set(key, size), transfer);
      return sizes;
    };
    this.nextListing ??= sleep(GATHER_MS).then(() => {
      this.nextListing = undefined;
      return retry(listOnce, {
        ...LISTING_RETRIES,
        shouldRetry: ({ error }) =>
          error instanceof NotFromStore || (error instanceof StoreFault && error.maybePhoto),
      });
    });
    return this.nextListing;
  }

  /** What cannot be removed now is left for a sweep. */
  private discard(temp: string, transfer: Transfer): Promise<void> {
    return this.server.remove(temp, transfer).catch(() => {});
  }

  private isStale(key: string, isGone = this.options.isGone): boolean {
    return this.names.isStale(posix.basename(key), (writer) => isGone?.(writer) ?? false);
  }

  /**
   * On a link that keeps dropping, no run reaches its closing sweep. So sweep during a run's first upload,
   * and before the first upload that follows a failure.
   */
  async sweepIfDue(transfer: Transfer): Promise<void> {
    const { hasFailed } = this;
    if (this.sweeping && !hasFailed) return;
    this.hasFailed = false;
    // If the sweep fails, the upload will fail too and report why.
    this.sweeping = this.sweep(this.options.isGone, transfer).catch(() => {});
    if (hasFailed) await this.sweeping;
  }

  /**
   * Servers check that a name is free and then take it, so two writers at one instant can both succeed.
   * To prevent that, each lists the temporary files after making its own, so at least one sees the other.
   * Nobody takes the name while it sees a conflicting upload: the writer whose temporary name sorts first
   * waits, and the others give the name up.
   */
  private async mayTakeName(
    temp: string,
    isConflict: (other: string) => boolean,
    firstListing: Map<string, number>,
    transfer: Transfer,
  ): Promise<boolean> {
    const unread = [firstListing];
    const result = await poll(async () => {
      const listing = unread.pop() ?? (await this.list(transfer));
      const conflicts = [...listing.keys()].filter((other) => isConflict(posix.basename(other)));
      if (conflicts.length === 0) return "take";
      return conflicts.some((other) => other < temp) && "give up";
    }, CONFLICT_WAIT);
    return result === "take";
  }
}
