import { posix } from "node:path";
import type { Transfer } from "../store.ts";
import { STATUS, unlessRefused } from "./faults.ts";
import type { RemoteFiles } from "./files.ts";
import { OPEN, type OpenFile } from "./open-file.ts";

/** Every folder from a file's own up to the store's, since any of them may be new. */
const foldersAbove = (key: string): string[] =>
  key === "." ? [] : [posix.dirname(key), ...foldersAbove(posix.dirname(key))];

/** The folders that have gained a name. A name is durable only once its folder has been synced. */
export class UnsyncedFolders {
  private readonly folders = new Set<string>();
  private readonly opened = new Map<string, Promise<OpenFile | undefined>>();

  constructor(private readonly files: RemoteFiles) {}

  get isEmpty(): boolean {
    return this.folders.size === 0;
  }

  /** Opens the folders of `key` while it is being named, which saves their sync a round trip. */
  openAhead(key: string, transfer: Transfer): void {
    for (const folder of foldersAbove(key)) {
      if (!this.opened.has(folder))
        this.opened.set(
          folder,
          this.open(folder, transfer).catch(() => undefined),
        );
    }
  }

  add(key: string): void {
    for (const folder of foldersAbove(key)) this.folders.add(folder);
  }

  async sync(transfer: Transfer): Promise<void> {
    const folders = [...this.folders];
    this.folders.clear();
    const syncOne = async (folder: string) => {
      const opening = this.opened.get(folder);
      this.opened.delete(folder);
      const file = (await opening) ?? (await this.open(folder, transfer));
      await file?.use(() => file.sync());
    };
    await Promise.all(folders.map(syncOne)).catch((error) => {
      for (const folder of folders) this.folders.add(folder);
      throw error;
    });
  }

  /** OpenSSH opens a folder like a file. Other servers may refuse, and then decide themselves when a name is durable. */
  private open(folder: string, transfer: Transfer): Promise<OpenFile | undefined> {
    const { denied, failure, badMessage, unsupported } = STATUS;
    return unlessRefused(
      this.files.open(folder, OPEN.read, transfer),
      denied,
      failure,
      badMessage,
      unsupported,
    );
  }
}
