import { posix } from "node:path";
import { corruptionFault } from "../remote/faults.ts";
import { type Receiver, RemoteStore } from "../remote/store.ts";
import { walkFolders } from "../remote/walk.ts";
import { completePart, firstDifference, RESUME_BYTES } from "../resume.ts";
import {
  type Content,
  contentOf,
  isSameDate,
  type PutResult,
  type StoredDetails,
  type StoredFile,
  type StoreOptions,
  type StoreWarning,
  TEST_DATE_MS,
  type Transfer,
} from "../store.ts";
import type { Connection } from "./connection.ts";
import { againIfLost, nameRefusal, SftpRefusal, STATUS, unlessRefused } from "./faults.ts";
import type { RemoteFiles } from "./files.ts";
import { OPEN, type OpenFile } from "./open-file.ts";
import { UnsyncedFolders } from "./unsynced-folders.ts";

/** A photo is written to a temporary file, synced, and then linked to its name, as in a directory store. */
export class SftpStore extends RemoteStore {
  protected override readonly checksMarkerAtFlush = true;
  private readonly folders: UnsyncedFolders;
  /** Requests that the next flush must wait for. */
  private readonly unfinished = new Set<Promise<unknown>>();

  constructor(
    label: string,
    private readonly connection: Connection,
    private readonly files: RemoteFiles,
    options: StoreOptions,
  ) {
    super(label, options);
    this.folders = new UnsyncedFolders(files);
  }

  override async put(key: string, content: Content, transfer: Transfer): Promise<PutResult> {
    const result = await super.put(key, content, transfer);
    if (result !== "different") this.folders.add(key);
    return result;
  }

  override async flush(transfer: Transfer): Promise<void> {
    if (!this.folders.isEmpty) {
      this.finishByFlush(againIfLost(() => this.folders.sync(transfer)));
      // The marker shows that the disk was still mounted when the photos were written.
      this.finishByFlush(againIfLost(() => this.checkMarker(transfer, 0)));
    }
    await Promise.all(this.unfinished);
  }

  async stat(key: string, transfer: Transfer): Promise<StoredDetails | undefined> {
    const stats = await this.files.lstat(key, transfer);
    return stats?.isFile() ? { size: stats.size, mtimeMs: stats.mtime * 1000 } : undefined;
  }

  async setDate(key: string, mtimeMs: number, transfer: Transfer): Promise<boolean> {
    await this.files.withRegular(key, transfer, (file) => Promise.all([file.setDate(mtimeMs), file.sync()]));
    return isSameDate((await this.stat(key, transfer))?.mtimeMs, mtimeMs);
  }

  async opens(key: string, transfer: Transfer): Promise<boolean> {
    const readFirstByte = (file: OpenFile) => file.read(0, 1, () => {}).then(() => true);
    return (await this.files.withRegular(key, transfer, readFirstByte)) ?? false;
  }

  override async examine(transfer: Transfer, size: number): Promise<StoreWarning[]> {
    await this.connection.allowRetry();
    return super.examine(transfer, size);
  }

  cameras(transfer: Transfer): Promise<string[]> {
    return this.files.listFolder("", () => {}, transfer);
  }

  remove(key: string, transfer: Transfer): Promise<void> {
    return this.files.remove(key, transfer);
  }

  close(): void {
    this.connection.close();
  }

  protected async create(key: string, content: Content, transfer: Transfer): Promise<boolean> {
    const { staging } = this;
    await staging.sweepIfDue(transfer);
    if (content.size >= RESUME_BYTES) {
      return staging.withPart(key, content, transfer, async (part) => {
        const isWritten = await this.writePart(part, key, content, transfer);
        return this.thenRemove(
          part,
          transfer,
          isWritten && (await this.takeName(part, key, content, transfer)),
        );
      });
    }
    return staging.withUpload("upload", transfer, async (temp) => {
      // On a fast link a small photo takes only round trips, so the next one can be opened meanwhile.
      if ((await this.connection.session(transfer)).uploads.isWideFor(content.size)) transfer.onSent?.();
      await this.upload(temp, content, transfer);
      return this.thenRemove(temp, transfer, await this.takeName(temp, key, content, transfer));
    });
  }

  protected async upload(key: string, content: Content, transfer: Transfer): Promise<void> {
    await this.write(key, await this.openTemp(key, OPEN.createNew, transfer), content, 0, transfer);
  }

  protected async download(key: string, receiver: Receiver, transfer: Transfer): Promise<boolean> {
    const read = async (file: OpenFile, size: number) => {
      const take = receiver(size);
      if (take) await file.read(0, size, take);
      return true;
    };
    return (await this.files.withRegular(key, transfer, read)) ?? false;
  }

  /** A large file may need more than one connection to compare. */
  protected override async compare(key: string, content: Content, transfer: Transfer) {
    if (content.size < RESUME_BYTES) return super.compare(key, content, transfer);
    const found = await this.stat(key, transfer);
    if (found?.size !== content.size) return found && "different";
    const file = this.files.readable(key, content, transfer);
    return (await firstDifference(file, content.size, content, transfer)) === undefined
      ? "same"
      : "different";
  }

  protected walk(folder: string, take: (file: StoredFile) => unknown, transfer: Transfer): Promise<void> {
    return walkFolders(this.label, folder, (next) => this.files.listFolder(next, take, transfer));
  }

  protected async hasMarker(transfer: Transfer): Promise<boolean> {
    return (await this.files.lstat(this.marker, transfer)) !== undefined;
  }

  protected makeMarker(transfer: Transfer): Promise<void> {
    return this.makeOwnFolders((folder) => this.files.makeFolder(folder, transfer));
  }

  protected warnings(transfer: Transfer): Promise<StoreWarning[]> {
    return this.staging.withUpload("test", transfer, async (temp) => {
      await this.upload(temp, { ...contentOf(Buffer.from("optocam\n")), mtimeMs: TEST_DATE_MS }, transfer);
      const warnings: StoreWarning[] = [];
      if (!isSameDate((await this.stat(temp, transfer))?.mtimeMs, TEST_DATE_MS)) {
        warnings.push({
          message: "It keeps no dates, so each copy has the date of its upload.",
          hint: "The index keeps each photo's own date for 'optocam ls' and 'get'.",
        });
      }
      if (!(await this.files.withRegular(temp, transfer, (file) => file.sync()))) {
        warnings.push({
          message: "It cannot sync a file, so a power cut at the server may lose the newest photos.",
          hint: "OpenSSH can. 'optocam verify --repair' sends lost photos again.",
        });
      }
      await this.remove(temp, transfer);
      return warnings;
    });
  }

  /** Writes `content` from `from` on, syncs and closes, all without waiting for an answer in between. */
  private write(
    key: string,
    file: OpenFile,
    content: Content,
    from: number,
    transfer: Transfer,
  ): Promise<void> {
    return file.use(async () => {
      const { answers } = await file.write(content.chunks(from), from);
      // The window keeps the queue short, so what is still unanswered is about one round trip's worth.
      transfer.onSent?.();
      // A resumed part keeps the date of its last write until it has been read back: a sweep goes by that.
      const dating = from === 0 && file.setDate(content.mtimeMs);
      const [size] = await Promise.all([
        unlessRefused(file.size()),
        answers,
        dating,
        file.sync(),
        file.close(),
      ]);
      // Some servers know a file's size only once it is closed.
      if (size !== content.size) await this.checkSize(key, content, transfer);
    });
  }

  private async checkSize(key: string, { size }: Content, transfer: Transfer): Promise<void> {
    const kept = (await this.stat(key, transfer))?.size;
    if (kept !== size) throw corruptionFault(this.label, `kept ${kept ?? 0} of the ${size} bytes of ${key}`);
  }

  /** False, with nothing sent, if the photo's name is taken already. */
  private async writePart(part: string, key: string, content: Content, transfer: Transfer): Promise<boolean> {
    const open = () => this.openTemp(part, OPEN.writeOrCreate, transfer);
    const opening = open();
    try {
      const [, found, taken] = await Promise.all([
        opening,
        this.stat(part, transfer),
        this.files.lstat(key, transfer),
      ]);
      if (taken) return false;
      const length = Math.min(found?.size ?? 0, content.size);
      const unused = [opening];
      const write = async (from: number) =>
        this.write(part, await (unused.pop() ?? open()), content, from, transfer);
      await completePart(
        { ...this.files.readable(part, content, transfer), write },
        length,
        content,
        transfer,
      );
      if (length > 0) {
        const file = await this.files.open(part, OPEN.read, transfer);
        await file.use(() => Promise.all([file.setDate(content.mtimeMs), file.sync()]));
      }
      return true;
    } finally {
      opening.then((file) => file.close()).catch(() => {});
    }
  }

  /** Gives the finished file `temp` the name `key` too, or instead. False if that is taken. */
  private async takeName(temp: string, key: string, content: Content, transfer: Transfer): Promise<boolean> {
    const { files } = this;
    this.folders.openAhead(key, transfer);
    const link = () => Promise.all([files.link(temp, key, transfer), this.stat(key, transfer)]);
    const [, linked] = (await unlessRefused(this.inFolderOf(key, transfer, link))) ?? [];
    if (linked?.size === content.size) return true;
    if (await files.lstat(key, transfer)) return false;
    // There are no links here, or the name is at fault. A rename may replace, so writers must agree who takes it.
    const rename = async (staged: string) => {
      if (await files.lstat(key, transfer)) return false;
      try {
        await this.inFolderOf(key, transfer, () => files.rename(staged, key, transfer));
      } catch (error) {
        if (!(error instanceof SftpRefusal) || !(await files.lstat(staged, transfer))) throw error;
        if (await files.lstat(key, transfer)) return false;
        const isCertain = error.status === STATUS.badMessage || error.status === STATUS.noSuchFile;
        throw nameRefusal(error.message, error.status, isCertain);
      }
      await this.checkSize(key, content, transfer);
      return true;
    };
    return this.staging.stage(key, content, transfer, rename, (staged) =>
      files.rename(temp, staged, transfer),
    );
  }

  private openTemp(key: string, flags: number, transfer: Transfer): Promise<OpenFile> {
    return this.inFolderOf(key, transfer, () => this.files.open(key, flags, transfer));
  }

  /** Runs `step`, making the folder of `key` if it is missing. Nothing is made where the disk has been unmounted. */
  private async inFolderOf<T>(key: string, transfer: Transfer, step: () => Promise<T>): Promise<T> {
    try {
      return await step();
    } catch (error) {
      // Some servers answer a plain failure where the folder is missing.
      const folder = posix.dirname(key);
      if (!(error instanceof SftpRefusal) || error.status === STATUS.unsupported) throw error;
      if (error.status !== STATUS.noSuchFile && (await this.files.lstat(folder, transfer))) throw error;
      await this.checkMarker(transfer, 0);
      await this.files.makeFolder(folder, transfer);
      return step();
    }
  }

  /** Starts to remove a temporary file, and gives `result` without waiting. What stays is left for a sweep. */
  private thenRemove(temp: string, transfer: Transfer, result: boolean): boolean {
    this.finishByFlush(this.remove(temp, transfer).catch(() => {}));
    return result;
  }

  private finishByFlush(request: Promise<unknown>): void {
    const forget = () => this.unfinished.delete(request);
    this.unfinished.add(request);
    request.then(forget, forget);
  }
}
