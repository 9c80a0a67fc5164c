// Naming a finished file without ever replacing another.
import { basename, dirname, join } from "node:path";
import { errorCode } from "../../../core/errno.ts";
import { poll } from "../../../core/wait.ts";
import { shortHash } from "../../local/state.ts";
import { disk, ignoring } from "./disk.ts";

/** Gives the synced file `temp` the name `path`, unless that is taken. `temp` may remain. */
export async function linkIfFree(temp: string, path: string): Promise<boolean> {
  try {
    await disk.link(temp, path);
    return true;
  } catch (error) {
    if (errorCode(error) === "EEXIST") return false;
    if (!["EPERM", "ENOTSUP", "EINVAL", "ENOSYS", "EIO"].includes(errorCode(error) ?? "")) throw error;
  }
  // FAT and some network mounts have no links, and rename() replaces. Only one writer can make
  // a directory, so one named after the target serves as a lock around the check and the rename.
  return withNameLocked(temp, path, async () => {
    if (await ignoring(["ENOENT"], disk.lstat(path))) return false;
    await disk.rename(temp, path);
    return true;
  });
}

/** The lock is held for two operations, so one that lasts this long was left by a killed writer. */
const LOCK_WAIT = { everyMs: 50, forMs: 5000 };

async function withNameLocked(temp: string, path: string, step: () => Promise<boolean>) {
  const lock = join(dirname(temp), `.claim-${shortHash(basename(path).toLowerCase())}`);
  const take = () => disk.mkdir(lock).then(() => true);
  await poll(() => ignoring(["EEXIST"], take()), LOCK_WAIT);
  try {
    return await step();
  } finally {
    await ignoring(["ENOENT"], disk.rmdir(lock));
  }
}
