// The undo log lies beside the lock, since it belongs to the device: the next owner may be another user's.
// Nobody can replace another user's file there, so each version is a new file and the highest number counts.
import {
  closeSync,
  fchmodSync,
  fchownSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  unlinkSync,
  writeFileSync,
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

export class UndoFile implements UndoLog {
  constructor(private readonly port: Port) {}

  /** A log that cannot be read is no guide to what the device held, so it counts as empty. */
  read(): PastChange[] {
    const [newest] = this.files();
    try {
      const stored = newest && JSON.parse(readFileSync(newest.path, "utf8"));
      return stored?.version === VERSION ? stored.changes : [];
    } catch {
      return [];
    }
  }

  write(changes: PastChange[]): void {
    const older = this.files();
    const name = `${socketPrefix(this.port)}${(older[0]?.number ?? 0) + 1}-${newRequestId()}.undo`;
    let fd: number | undefined;
    try {
      const file = openSync(join(lockFolder(), name), "wx", 0o600);
      fd = file;
      fchmodSync(
        file,
        shareWith(this.port.access, (uid, gid) => fchownSync(file, uid, gid)),
      );
      writeFileSync(file, JSON.stringify({ version: VERSION, changes }));
    } catch (error) {
      throw new Failure("failed", `Cannot write the undo log: ${messageOf(error)}`, {
        hint: `Make room in ${lockFolder()}. 'dspi get' shows what the device holds.`,
      });
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
    for (const { path } of older) unless(["EPERM", "EACCES", "ENOENT"], () => unlinkSync(path));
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
