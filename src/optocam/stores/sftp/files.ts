// File operations below the store's folder on an SFTP server.
import { posix } from "node:path";
import type { FileEntryWithStats, SFTPWrapper, Stats } from "ssh2";
import { shortHash } from "../../local/state.ts";
import type { ReadableFile } from "../resume.ts";
import type { Content, StoredFile, Transfer } from "../store.ts";
import type { Connection } from "./connection.ts";
import { nameRefusal, SftpRefusal, STATUS, unlessRefused } from "./faults.ts";
import { OPEN, OpenFile } from "./open-file.ts";
import { hashOnServer } from "./server-hash.ts";
import type { Done } from "./session.ts";

/** `a/b` gives `a` and `a/b`. */
const pathsDownTo = (path: string): string[] =>
  path === "/" || path === "." ? [] : [...pathsDownTo(posix.dirname(path)), path];

export class RemoteFiles {
  private readonly making = new Map<string, Promise<void>>();

  /** `root` is absolute, or relative to the user's home folder. */
  constructor(
    private readonly label: string,
    private readonly root: string,
    private readonly connection: Connection,
  ) {}

  /** Follows no symbolic link. Undefined if nothing has that name. */
  lstat(key: string, transfer: Transfer): Promise<Stats | undefined> {
    const asking = this.request<Stats>(`to describe ${key}`, transfer, (sftp, done) =>
      sftp.lstat(this.pathOf(key), done),
    );
    return unlessRefused(asking, STATUS.noSuchFile, STATUS.badMessage);
  }

  async open(key: string, flags: number, transfer: Transfer): Promise<OpenFile> {
    return OpenFile.open(await this.connection.session(transfer), this.pathOf(key), flags, transfer);
  }

  /** Calls `use` with a regular file, open for reading. Undefined if there is none. */
  async withRegular<T>(key: string, transfer: Transfer, use: (file: OpenFile, size: number) => Promise<T>) {
    // Look first: opening a named pipe would block the server, and with it every other request.
    const stats = await this.lstat(key, transfer);
    if (!stats?.isFile()) return undefined;
    const file = await unlessRefused(this.open(key, OPEN.read, transfer), STATUS.noSuchFile);
    return file?.use(() => use(file, stats.size));
  }

  /** The file at `key`, for comparing with `content`. */
  readable(key: string, content: Content, transfer: Transfer): ReadableFile {
    return {
      id: shortHash(this.label + key + content.sha256),
      read: (from, to, take) => this.withRegular(key, transfer, (file) => file.read(from, to, take)),
      sha256: async () =>
        hashOnServer(await this.connection.session(transfer), this.pathOf(key), content.size, transfer),
    };
  }

  async remove(key: string, transfer: Transfer): Promise<void> {
    const removing = this.request(`to remove ${key}`, transfer, (sftp, done) =>
      sftp.unlink(this.pathOf(key), done),
    );
    await unlessRefused(removing, STATUS.noSuchFile);
  }

  /**
   * Gives `from` a second name, or fails. rclone answers OK to a link and makes none, so the request goes twice
   * in the same round trip: only a server that has really taken the name refuses the second.
   */
  async link(from: string, to: string, transfer: Transfer): Promise<void> {
    const what = `the name ${to}`;
    const link = () =>
      this.request(what, transfer, (sftp, done) =>
        sftp.ext_openssh_hardlink(this.pathOf(from), this.pathOf(to), done),
      );
    const [, isLinkedTwice] = await Promise.all([link(), unlessRefused(link().then(() => true))]);
    if (isLinkedTwice) throw new SftpRefusal(this.label, what, STATUS.unsupported, "it makes no links");
  }

  /** Some servers replace what is at `to`, though the protocol forbids it. */
  rename(from: string, to: string, transfer: Transfer): Promise<void> {
    return this.request(`the name ${to}`, transfer, (sftp, done) =>
      sftp.rename(this.pathOf(from), this.pathOf(to), done),
    );
  }

  /** Makes a folder and any missing ones above it. */
  makeFolder(key: string, transfer: Transfer): Promise<void> {
    const paths = pathsDownTo(this.pathOf(key));
    const make = async () => {
      // All in one round trip. A server that handles them out of order needs the second pass.
      const [stats] = (
        await Promise.all(paths.map((path) => this.makeOne(path, transfer).catch(() => undefined)))
      ).slice(-1);
      if (stats?.isDirectory()) return;
      for (const path of paths) {
        if ((await this.makeOne(path, transfer)).isDirectory()) continue;
        const message = `The store ${this.label} refused the folder ${key}: a file has the name ${posix.basename(path)}.`;
        throw nameRefusal(message, STATUS.failure, true);
      }
    };
    const making = this.making.get(key) ?? make().finally(() => this.making.delete(key));
    this.making.set(key, making);
    return making;
  }

  /** Calls `take` for each file in `folder`, and gives the names of its subfolders. Leaves out names with a leading dot. */
  async listFolder(
    folder: string,
    take: (file: StoredFile) => unknown,
    transfer: Transfer,
  ): Promise<string[]> {
    const session = await this.connection.session(transfer);
    const ask = <T>(send: (sftp: SFTPWrapper, done: Done<T>) => void) =>
      session.request(`to list ${folder}`, transfer, send);
    const handle = await unlessRefused(
      ask<Buffer>((sftp, done) => sftp.opendir(this.pathOf(folder), done)),
      STATUS.noSuchFile,
    );
    if (!handle) return [];
    const nextPage = () =>
      unlessRefused(
        ask<FileEntryWithStats[]>((sftp, done) => sftp.readdir(handle, done)),
        STATUS.endOfFile,
      );
    const subfolders: string[] = [];
    try {
      // Two requests at once, so that a short listing and its end come in the same round trip.
      for (let hasEnded = false; !hasEnded; ) {
        const pages = await Promise.all([nextPage(), nextPage()]);
        transfer.signal.throwIfAborted();
        hasEnded = pages.includes(undefined);
        for (const { filename, attrs } of pages.flatMap((page) => page ?? [])) {
          if (/^\.|\/|^$/.test(filename)) continue;
          const key = `${folder}/${filename}`;
          if (attrs.isDirectory()) subfolders.push(filename);
          else if (attrs.isFile()) await take({ key, size: attrs.size });
        }
      }
    } finally {
      ask((sftp, done) => sftp.close(handle, done)).catch(() => {});
    }
    return subfolders;
  }

  /** Makes one folder unless its name is taken, and describes what has the name then. */
  private async makeOne(path: string, transfer: Transfer): Promise<Stats> {
    const what = `to make the folder ${path}`;
    const [made, found] = await Promise.allSettled([
      this.request(what, transfer, (sftp, done) => sftp.mkdir(path, done)),
      this.request<Stats>(what, transfer, (sftp, done) => sftp.stat(path, done)),
    ]);
    if (found.status === "fulfilled") return found.value;
    if (made.status === "rejected" && !(made.reason instanceof SftpRefusal)) throw made.reason;
    // The first look may have overtaken the mkdir.
    return this.request<Stats>(what, transfer, (sftp, done) => sftp.stat(path, done)).catch((error) => {
      throw made.status === "rejected" ? made.reason : error;
    });
  }

  private pathOf(key: string): string {
    return posix.join(this.root, key);
  }

  private async request<T = void>(
    what: string,
    transfer: Transfer,
    send: (sftp: SFTPWrapper, done: Done<T>) => void,
  ) {
    return (await this.connection.session(transfer)).request(what, transfer, send);
  }
}
