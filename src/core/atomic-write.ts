// The write-file-atomic package does not suit: it ignores a short write, so on a disk that fills up it
// replaces a good file with half of a new one, and it adds signal handlers to a program that imports us.
import { chmodSync, chownSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { unless } from "./errno.ts";

export interface AtomicWriteOptions {
  /** Permissions for the file. By default, those of the file that it replaces. */
  mode?: number | undefined;
  /** False skips the wait for the disk, for a file that can be made again after a power cut. */
  flush?: boolean;
}

/**
 * Replaces a file in one step: a reader, or a crash, finds the old content or the new, never a part.
 * A symbolic link is followed, and the file keeps its owner where we may set that.
 */
export function writeFileAtomic(
  path: string,
  data: string | Uint8Array,
  { mode, flush = true }: AtomicWriteOptions = {},
): void {
  const old = statSync(path, { throwIfNoEntry: false });
  const target = old ? realpathSync(path) : path;
  const temporary = `${target}.${process.pid}`;
  const permissions = mode ?? old?.mode;
  try {
    rmSync(temporary, { force: true });
    writeFileSync(temporary, data, { flag: "wx", mode: permissions, flush });
    // FAT and many network disks have no owners or permissions to set.
    const unsupported = ["EPERM", "EINVAL", "ENOSYS", "ENOTSUP"];
    if (old) unless(unsupported, () => chownSync(temporary, old.uid, old.gid));
    if (permissions !== undefined) unless(unsupported, () => chmodSync(temporary, permissions));
    renameSync(temporary, target);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  }
}
