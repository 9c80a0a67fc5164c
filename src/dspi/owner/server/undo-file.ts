// The undo log lies beside the lock, since it belongs to the device: the next owner may be another user's.
// Nobody can replace another user's file there, so a version can be a new file, and the highest number counts.
import {
  closeSync,
  fchmodSync,
  fchownSync,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  unlinkSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import { unless } from "../../../core/errno.ts";
import { Failure, messageOf } from "../../../core/failure.ts";
import type { PastChange, UndoLog } from "../../device/settings/undo-log.ts";
import { lockFolder, shareWith } from "../../link/serial/lock-file.ts";
import type { Port } from "../port.ts";
import { newRequestId } from "../request-id.ts";
import { mayOpen, socketPrefix } from "../socket-path.ts";

const VERSION = 1;
/** A process that is killed has written either all of a page or none of it. */
const PAGE_BYTES = 4096;

const remove = (path: string) => unless(["EPERM", "EACCES", "ENOENT"], () => unlinkSync(path));

/** Each `set` reads the log twice and writes it twice, so both are kept cheap. */
export class UndoFile implements UndoLog {
  /** Only the port's one owner writes the log, so it is read from its file once. */
  private changes: PastChange[] | undefined;
  /** The newest file, if this owner made it and it is one page long. */
  private pageFd: number | undefined;

  constructor(private readonly port: Port) {}

  read(): PastChange[] {
    this.changes ??= this.readNewestFile();
    return this.changes;
  }

  write(changes: PastChange[]): void {
    const json = Buffer.from(JSON.stringify({ version: VERSION, changes }));
    const bytes = Buffer.concat([json, Buffer.alloc(Math.max(0, PAGE_BYTES - json.length), " ")]);
    try {
      // A cleaner of /tmp may have removed the file.
      if (bytes.length === PAGE_BYTES && this.pageFd !== undefined && fstatSync(this.pageFd).nlink > 0)
        writeSync(this.pageFd, bytes, 0, PAGE_BYTES, 0);
      else this.writeNewFile(bytes);
    } catch (error) {
      throw new Failure("failed", `Cannot write the undo log: ${messageOf(error)}`, {
        hint: `Make room in ${lockFolder()}. 'dspi get' shows what the device holds.`,
      });
    }
    this.changes = changes;
  }

  /** A log that cannot be read is no guide to what the device held, so it counts as empty. */
  private readNewestFile(): PastChange[] {
    const [newest] = this.files();
    try {
      const stored = newest && JSON.parse(readFileSync(newest.path, "utf8"));
      return stored?.version === VERSION ? stored.changes : [];
    } catch {
      return [];
    }
  }

  private writeNewFile(bytes: Buffer): void {
    const older = this.files();
    const name = `${socketPrefix(this.port)}${(older[0]?.number ?? 0) + 1}-${newRequestId()}.undo`;
    const path = join(lockFolder(), name);
    const fd = openSync(path, "wx", 0o600);
    try {
      fchmodSync(
        fd,
        shareWith(this.port.access, (uid, gid) => fchownSync(fd, uid, gid)),
      );
      writeFileSync(fd, bytes);
    } catch (error) {
      // A half-written file would hide the whole one before it from the next owner.
      remove(path);
      closeSync(fd);
      throw error;
    }
    if (this.pageFd !== undefined) closeSync(this.pageFd);
    this.pageFd = bytes.length === PAGE_BYTES ? fd : undefined;
    if (this.pageFd === undefined) closeSync(fd);
    for (const file of older) remove(file.path);
  }

  /** Newest first, and only those written by someone who may open the port. */
  private files(): { path: string; number: number }[] {
    const [folder, prefix] = [lockFolder(), socketPrefix(this.port)];
    return readdirSync(folder)
      .filter((name) => name.startsWith(prefix) && /@\d+-\w+\.undo$/.test(name))
      .map((name) => ({ path: join(folder, name), number: Number.parseInt(name.slice(prefix.length), 10) }))
      .filter(({ path }) => {
        const stats = lstatSync(path, { throwIfNoEntry: false });
        return stats?.isFile() && mayOpen(stats, this.port.access);
      })
      .sort((one, other) => other.number - one.number);
  }
}
