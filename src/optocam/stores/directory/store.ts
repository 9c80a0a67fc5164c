import { randomBytes } from "node:crypto";
import { dirname, join } from "node:path";
import { errorCode } from "../../../core/errno.ts";
import { checkOutsideFolder } from "../outside-folder.ts";
import { RESUME_BYTES, shouldKeepPart } from "../resume.ts";
import { Stalled } from "../stall.ts";
import {
  type Content,
  contentOf,
  hashStored,
  isSameDate,
  type PutResult,
  type Store,
  type StoredDetails,
  type StoredFile,
  StoreFault,
  type StoreOptions,
  type StoreWarning,
  type SweepOptions,
  TEMP_FOLDER,
  TEST_DATE_MS,
  type Transfer,
} from "../store.ts";
import { TempNames } from "../temporaries.ts";
import { disk, ignoring, noteFrozen, readRegular, setFileDate, syncDirectory, withFile } from "./disk.ts";
import { BAD_NAMES, refusal, storeFault } from "./faults.ts";
import { linkIfFree } from "./link.ts";
import { readMarker, wrongStore } from "./marker.ts";
import { completeFile, PART_FLAGS } from "./part.ts";
import type { SyncedWriter } from "./synced-writer.ts";

/** What cannot be removed now is left for a sweep. */
const discard = (temp: string) => disk.unlink(temp).catch(() => {});

export class DirectoryStore implements Store {
  private readonly temps: string;
  /** The store's path, ending in a slash. */
  private readonly prefix: string;
  /** Folders that have gained a name since the last flush. */
  private readonly unsynced = new Set<string>();
  /** The temporary names of stored photos. Removing them together at a flush wakes fewer I/O threads. */
  private readonly linkedTemps: string[] = [];
  private flushing: Promise<unknown> = Promise.resolve();
  /** Set after a name was taken. The next ones often are too, as after Redis was wiped, and checking saves a copy. */
  private lookFirst = false;
  private readonly names: TempNames;

  constructor(
    readonly id: string,
    readonly label: string,
    readonly directory: string,
    private readonly options: StoreOptions,
    private readonly fileWriter: SyncedWriter,
  ) {
    this.prefix = join(directory, "/");
    this.temps = join(directory, options.camera, TEMP_FOLDER);
    this.names = new TempNames(options.writer);
  }

  /** Opening the store has read the marker, and each flush reads it again. */
  async reach(): Promise<void> {}

  put(key: string, content: Content, transfer: Transfer): Promise<PutResult> {
    return this.guarded(transfer, async () => {
      const path = this.prefix + key;
      const folder = dirname(path);
      const isLarge = content.size >= RESUME_BYTES;
      const isTaken =
        (this.lookFirst || isLarge) && (await ignoring([...BAD_NAMES, "EACCES"], disk.lstat(path)));
      const link = (temp: string) => this.link(temp, folder, key);
      const written =
        !isTaken &&
        (await (isLarge
          ? this.withPart(key, content, transfer, link)
          : this.withTemp(content, transfer, link)));
      this.lookFirst = !written;
      if (!written) {
        if ((await hashStored(this, key, transfer))?.sha256 !== content.sha256) return "different";
        // Whoever put it there may not have synced it.
        await withFile(path, "r", disk.fsync);
      }
      this.unsynced.add(folder);
      return written ? "stored" : "same";
    });
  }

  flush(transfer: Transfer): Promise<void> {
    const flush = async () => {
      const folders = [...new Set([...this.unsynced].flatMap((folder) => this.withParents(folder)))];
      this.unsynced.clear();
      try {
        await Promise.all([
          ...folders.map(syncDirectory),
          this.checkMarker(),
          this.removeLinkedTemps(transfer),
        ]);
      } catch (error) {
        for (const folder of folders) this.unsynced.add(folder);
        throw error;
      }
    };
    // An earlier flush may still be syncing a folder that this one relies on.
    this.flushing = this.flushing.then(flush, flush);
    return this.guarded(transfer, async () => void (await this.flushing));
  }

  read(key: string, take: (chunk: Buffer) => unknown, transfer: Transfer): Promise<boolean> {
    return this.guarded(transfer, async () => {
      const found = await readRegular(this.prefix + key, (chunk) => {
        transfer.signal.throwIfAborted();
        transfer.onProgress(0);
        return take(chunk);
      });
      if (!found) await this.checkMarker();
      return found;
    });
  }

  opens(key: string, transfer: Transfer): Promise<boolean> {
    return this.guarded(transfer, async () => {
      const reading = withFile(this.prefix + key, "r", (fd) => disk.read(fd, Buffer.alloc(1), 0, 1, 0));
      return (await ignoring(["ENOENT", "ESTALE"], reading)) !== undefined;
    });
  }

  stat(key: string, transfer: Transfer): Promise<StoredDetails | undefined> {
    return this.guarded(transfer, async () => {
      const stats = await ignoring(BAD_NAMES, disk.lstat(this.prefix + key));
      if (stats?.isFile()) return { size: stats.size, mtimeMs: stats.mtimeMs };
      await this.checkMarker();
      return undefined;
    });
  }

  setDate(key: string, mtimeMs: number, transfer: Transfer): Promise<boolean> {
    return this.guarded(transfer, async () => {
      if (!(await this.stat(key, transfer))) return false;
      await withFile(
        this.prefix + key,
        "r",
        async (fd) => (await setFileDate(fd, mtimeMs)) && disk.fsync(fd),
      );
      return isSameDate((await this.stat(key, transfer))?.mtimeMs, mtimeMs);
    });
  }

  list(take: (file: StoredFile) => unknown, transfer: Transfer, top = this.options.camera): Promise<void> {
    const walk = async (folder: string): Promise<void> => {
      for (const name of (await ignoring(["ENOENT"], disk.readdir(join(this.directory, folder)))) ?? []) {
        if (name.startsWith(".")) continue;
        const key = `${folder}/${name}`;
        const stats = await ignoring(["ENOENT"], disk.lstat(join(this.directory, key)));
        transfer.onProgress(0);
        if (stats?.isDirectory()) await walk(key);
        else if (stats?.isFile()) await take({ key, size: stats.size });
      }
    };
    return this.guarded(transfer, () => walk(top));
  }

  async ownFolder(name: string): Promise<string> {
    return `${this.options.camera}/.${name}`;
  }

  remove(key: string, transfer: Transfer): Promise<void> {
    return this.guarded(transfer, () => ignoring(["ENOENT", "ENOTDIR"], disk.unlink(this.prefix + key)));
  }

  cameras(transfer: Transfer): Promise<string[]> {
    return this.guarded(transfer, async () => {
      const names = (await disk.readdir(this.directory)).filter((name) => !name.startsWith("."));
      const stats = await Promise.all(
        names.map((name) => ignoring(["ENOENT"], disk.lstat(this.prefix + name))),
      );
      return names.filter((_, at) => stats[at]?.isDirectory());
    });
  }

  sweep(isGone: (writer: string) => boolean, transfer: Transfer, options: SweepOptions = {}): Promise<void> {
    const isAbandoned = (name: string) =>
      this.names.isAbandonedPart(name, options, () =>
        ignoring(["ENOENT"], disk.lstat(join(this.temps, name))),
      );
    return this.guarded(transfer, async () => {
      const names = await ignoring(["ENOENT", "ENOTDIR"], disk.readdir(this.temps));
      if (!names) return;
      for (const name of names) {
        if (!this.names.isStale(name, isGone) && !(await isAbandoned(name))) continue;
        await ignoring(["ENOENT"], disk.unlink(join(this.temps, name)));
        transfer.onProgress(0);
      }
      await ignoring(["ENOENT", "ENOTEMPTY", "EEXIST", "EBUSY"], disk.rmdir(this.temps));
    });
  }

  async probe(transfer: Transfer, size = 1024): Promise<void> {
    await this.examine(transfer, size);
  }

  examine(transfer: Transfer, size: number): Promise<StoreWarning[]> {
    const content = { ...contentOf(randomBytes(size)), mtimeMs: TEST_DATE_MS };
    const warnings: StoreWarning[] = [];
    return this.guarded(transfer, async () => {
      await this.withTemp(content, transfer, async (temp) => {
        const key = temp.slice(this.prefix.length);
        const found = await hashStored(this, key, transfer);
        if (found?.sha256 !== content.sha256) throw new StoreFault(`${this.label} gave back other bytes.`);
        checkOutsideFolder(this.label, key, this.options);
        if (!isSameDate((await disk.lstat(temp)).mtimeMs, content.mtimeMs)) {
          warnings.push({
            message: "It keeps no dates, so each copy has the date of its upload.",
            hint: "Mount it so that this user owns its files, as with the uid= option.",
          });
        }
        return false;
      });
      return warnings;
    });
  }

  close(): void {}

  private async guarded<T>({ signal }: Transfer, operation: () => Promise<T>): Promise<T> {
    try {
      signal.onabort ??= () => signal.reason instanceof Stalled && noteFrozen();
      return await operation();
    } catch (error) {
      throw storeFault(error, this.label);
    }
  }

  /** A folder and those above it in the store, any of which may be new. */
  private withParents(folder: string): string[] {
    return folder.length > this.directory.length ? [folder, ...this.withParents(dirname(folder))] : [folder];
  }

  private async checkMarker(): Promise<void> {
    const found = await readMarker(this.directory);
    if (found !== this.id) throw wrongStore(this.label, found);
  }

  /** Runs `step`, making `folder` if it lacks it. Nothing is made where the store has been unmounted. */
  private async inFolder<T>(folder: string, step: () => Promise<T>): Promise<T> {
    // Another process's sweep can remove an empty folder between our making it and using it.
    for (let attempt = 0; ; attempt++) {
      try {
        return await step();
      } catch (error) {
        if (errorCode(error) !== "ENOENT" || attempt === 3) throw error;
      }
      await this.makeFolder(folder);
    }
  }

  /** Checks the marker only for the camera's own folder: no deeper one can be made on an empty mount point. */
  private async makeFolder(folder: string): Promise<void> {
    const isTop = dirname(folder) === this.directory;
    if (isTop) await this.checkMarker();
    await ignoring(["EEXIST"], disk.mkdir(folder)).catch(async (error) => {
      if (isTop || errorCode(error) !== "ENOENT") throw error;
      await this.makeFolder(dirname(folder));
      await ignoring(["EEXIST"], disk.mkdir(folder));
    });
  }

  /** Writes `content` to a temporary file. `use` returns whether it has linked that file to its real name. */
  private withTemp(content: Content, transfer: Transfer, use: (temp: string) => Promise<boolean>) {
    return this.names.withName(async (name) => {
      const temp = `${this.temps}/${name}`;
      try {
        await this.write(temp, "wx", content, transfer, 0);
        return await this.useTemp(temp, transfer, use);
      } catch (error) {
        await discard(temp);
        throw error;
      }
    });
  }

  /** As `withTemp`, but goes on with what an earlier attempt wrote, and keeps that if the disk goes away. */
  private withPart(
    key: string,
    content: Content,
    transfer: Transfer,
    use: (temp: string) => Promise<boolean>,
  ) {
    return this.names.withPartName(key, content, async (name) => {
      const part = `${this.temps}/${name}`;
      try {
        await completeFile(part, content, transfer, (from) =>
          this.write(part, PART_FLAGS, content, transfer, from),
        );
        return await this.useTemp(part, transfer, use);
      } catch (error) {
        if (!shouldKeepPart(storeFault(error, this.label), transfer)) await discard(part);
        throw error;
      }
    });
  }

  private async write(
    temp: string,
    flags: string | number,
    content: Content,
    transfer: Transfer,
    from: number,
  ) {
    const fd = await this.inFolder(this.temps, () => disk.open(temp, flags));
    await this.fileWriter.fillAndClose(fd, content, transfer, from).catch((error) => {
      throw errorCode(error) === "EFBIG" ? refusal(error, "a file of this size", this.label) : error;
    });
  }

  private async useTemp(temp: string, { signal }: Transfer, use: (temp: string) => Promise<boolean>) {
    signal.throwIfAborted();
    const isLinked = await use(temp);
    if (isLinked) this.linkedTemps.push(temp);
    else await discard(temp);
    return isLinked;
  }

  private removeLinkedTemps({ onProgress }: Transfer): Promise<unknown> {
    return Promise.all(this.linkedTemps.splice(0).map((temp) => discard(temp).then(() => onProgress(0))));
  }

  private link(temp: string, folder: string, key: string): Promise<boolean> {
    return this.inFolder(folder, () => linkIfFree(temp, this.prefix + key)).catch(async (error) => {
      // ENOENT means a bad name only if the disk is still mounted and the temporary file is still there.
      if (errorCode(error) === "ENOENT") await this.checkMarker().then(() => disk.lstat(temp));
      throw refusal(error, key, this.label);
    });
  }
}
