import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { dirname, join, resolve } from "node:path";
import { errorCode } from "../../../core/errno.ts";
import { Failure, messageOf } from "../../../core/failure.ts";
import { shellWord } from "../../../core/text.ts";
import { isWithin } from "../../photos/scan.ts";
import { checkOutsideFolder } from "../outside-folder.ts";
import { Stalled, StallGuard } from "../stall.ts";
import {
  type Content,
  contentOf,
  hashStored,
  isSameDate,
  PhotoRefused,
  type PutResult,
  type Store,
  type StoredDetails,
  type StoredFile,
  StoreFault,
  type StoreOptions,
  type StoreWarning,
  TEMP_FOLDER,
  type Transfer,
} from "../store.ts";
import { TempNames } from "../temporaries.ts";
import {
  disk,
  ignoring,
  linkIfFree,
  noteFrozen,
  readRegular,
  setFileDate,
  syncDirectory,
  withFile,
} from "./disk.ts";
import { identify, readMarker, wrongStore } from "./marker.ts";
import { isOnRemoteMount } from "./mounts.ts";
import { SyncedWriter } from "./synced-writer.ts";

/** Errors that one name or size can cause on a sound disk. */
const REFUSALS = ["EFBIG", "EISDIR", "EACCES", "EPERM", "EXDEV"];
/** Errors that only a name can cause. exFAT under FUSE, and SMB, answer ENOENT to one that they cannot hold. */
const BAD_NAMES = ["ENAMETOOLONG", "EINVAL", "EILSEQ", "ENOTDIR", "ENOENT"];

function storeFault(error: unknown, root: string): unknown {
  const code = errorCode(error);
  if (error instanceof Failure || !code) return error;
  const hints: Record<string, string> = {
    ENOENT: `Mount it, or make it with: mkdir -p ${shellWord(root)}`,
    ENOSPC: "Free some space in the store. Nothing is lost.",
    EDQUOT: "Raise the quota in the store. Nothing is lost.",
    EACCES: "Let this user read and write there.",
  };
  return new StoreFault(`Cannot use the store ${root}: ${messageOf(error)}`, {
    hint: hints[code] ?? "Check that its disk is mounted and can be written.",
    maybePhoto: code === "EIO" || code === "EACCES",
    cause: error,
  });
}

/** What cannot be removed now is left for a sweep. */
const discard = (temp: string) => disk.unlink(temp).catch(() => {});

class DirectoryStore implements Store {
  private readonly temps: string;
  /** The store's path, ending in a slash. */
  private readonly prefix: string;
  /** Folders that have gained a name since the last flush. */
  private readonly unsynced = new Set<string>();
  /** Second names of stored photos. Removed one by one, each would cost a thread's waking. */
  private readonly linkedTemps: string[] = [];
  private flushing: Promise<unknown> = Promise.resolve();
  /** Taken names come in runs, as after Redis was wiped. Looking first then saves writing each photo. */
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

  put(key: string, content: Content, transfer: Transfer): Promise<PutResult> {
    return this.guarded(transfer, async () => {
      const path = this.prefix + key;
      const folder = dirname(path);
      const isTaken = this.lookFirst && (await ignoring(BAD_NAMES, disk.lstat(path)));
      const written =
        !isTaken && (await this.withTemp(content, transfer, (temp) => this.name(temp, folder, key)));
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
      const reading = withFile(this.prefix + key, "r", (fd) => disk.read(fd, Buffer.alloc(1), 0, 1, null));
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

  list(take: (file: StoredFile) => unknown, transfer: Transfer): Promise<void> {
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
    return this.guarded(transfer, () => walk(this.options.camera));
  }

  sweep(isGone: (writer: string) => boolean, transfer: Transfer): Promise<void> {
    return this.guarded(transfer, async () => {
      const names = await ignoring(["ENOENT", "ENOTDIR"], disk.readdir(this.temps));
      if (!names) return;
      for (const name of names.filter((name) => this.names.isStale(name, isGone))) {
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
    const content = { ...contentOf(randomBytes(size)), mtimeMs: Date.UTC(2001, 0) };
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

  /** From the bottom up: only the camera's own folder could be made on a bare mount point, and it is rarely missing. */
  private async makeFolder(folder: string): Promise<void> {
    const isTop = dirname(folder) === this.directory;
    if (isTop) await this.checkMarker();
    await ignoring(["EEXIST"], disk.mkdir(folder)).catch(async (error) => {
      if (isTop || errorCode(error) !== "ENOENT") throw error;
      await this.makeFolder(dirname(folder));
      await ignoring(["EEXIST"], disk.mkdir(folder));
    });
  }

  /** `use` gives whether it has given the file another name. */
  private withTemp(content: Content, transfer: Transfer, use: (temp: string) => Promise<boolean>) {
    return this.names.withName(async (name) => {
      const temp = `${this.temps}/${name}`;
      let isNamed = false;
      try {
        const fd = await this.inFolder(this.temps, () => disk.open(temp, "wx"));
        await this.fileWriter.fillAndClose(fd, content, transfer).catch((error) => {
          throw errorCode(error) === "EFBIG" ? this.refusal(error, "a file of this size") : error;
        });
        transfer.signal.throwIfAborted();
        isNamed = await use(temp);
        return isNamed;
      } finally {
        if (isNamed) this.linkedTemps.push(temp);
        else await discard(temp);
      }
    });
  }

  private removeLinkedTemps({ onProgress }: Transfer): Promise<unknown> {
    return Promise.all(this.linkedTemps.splice(0).map((temp) => discard(temp).then(() => onProgress(0))));
  }

  private name(temp: string, folder: string, key: string): Promise<boolean> {
    return this.inFolder(folder, () => linkIfFree(temp, this.prefix + key)).catch(async (error) => {
      // With the disk and the upload still there, nothing is missing.
      if (errorCode(error) === "ENOENT") await this.checkMarker().then(() => disk.lstat(temp));
      throw this.refusal(error, key);
    });
  }

  private refusal(error: unknown, what: string): unknown {
    const code = errorCode(error) ?? "";
    const isCertain = BAD_NAMES.includes(code);
    if (!isCertain && !REFUSALS.includes(code)) return error;
    return new PhotoRefused(code, `The store refused ${what}: ${messageOf(error).split(",")[0]}`, {
      hint: `Check the permissions below ${this.label}, and the names and sizes that its file system allows.`,
      isCertain,
    });
  }
}

/** Lets a child process be the first to touch a network mount: unlike a thread, it can be left behind. */
async function waitForMount(path: string, signal: AbortSignal): Promise<void> {
  const { spawn } = await import("node:child_process");
  await once(spawn("/bin/df", ["-P", path], { stdio: "ignore", signal, killSignal: "SIGKILL" }), "exit");
}

async function checkNotPhotoFolder(root: string, { camera, folder }: StoreOptions): Promise<void> {
  const landing = (await ignoring(["ENOENT"], disk.realpath(join(root, camera)))) ?? join(root, camera);
  if (!folder || (folder !== root && !isWithin(landing, folder))) return;
  throw new Failure("invalid", `The store ${root} would put the photos back in their own folder.`, {
    hint: "Give --to a directory on another disk.",
  });
}

export function openDirectory(to: string, options: StoreOptions): Promise<Store> {
  const path = resolve(to);
  return new StallGuard(path).run(async ({ signal }) => {
    try {
      signal.onabort = noteFrozen;
      const mayBeRemote = isOnRemoteMount(path) !== false;
      if (mayBeRemote) await waitForMount(path, signal);
      const root = await disk.realpath(path);
      await checkNotPhotoFolder(root, options);
      const id = await identify(path, root, options.access);
      return new DirectoryStore(id, path, root, options, new SyncedWriter(mayBeRemote));
    } catch (error) {
      throw storeFault(error, path);
    }
  });
}
