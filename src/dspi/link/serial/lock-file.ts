// The UUCP-style lock files that minicom and its kind honour.
import {
  closeSync,
  constants,
  fchmodSync,
  fchownSync,
  ftruncateSync,
  openSync,
  readFileSync,
  type Stats,
  statSync,
  unlinkSync,
  writeSync,
} from "node:fs";
import { isAbsolute, join } from "node:path";
import { unless } from "../../../core/errno.ts";
import { Failure } from "../../../core/failure.ts";

const SYSTEM_FOLDER = "/run/lock";
const NOT_ALLOWED = ["EACCES", "EPERM", "EROFS", "ELOOP", "ENOENT"];
const { O_CREAT, O_EXCL, O_NOFOLLOW, O_NONBLOCK, O_WRONLY } = constants;

/** The folder for locks and sockets. It must be the same for every user, so it must be open to all. */
export function lockFolder(): string {
  const chosen = process.env.DSPI_LOCK_DIR;
  if (chosen && isAbsolute(chosen)) return chosen;
  if (chosen) {
    throw new Failure("invalid", `DSPI_LOCK_DIR is ${chosen}, which is another folder for each caller.`, {
      hint: "Give a path that begins with /.",
    });
  }
  const mode = statSync(SYSTEM_FOLDER, { throwIfNoEntry: false })?.mode ?? 0;
  return mode & constants.S_IWOTH ? SYSTEM_FOLDER : "/tmp";
}

/** `/dev/ttyUSB0` is `ttyUSB0` and `/dev/pts/3` is `pts_3`, as in minicom. */
export const lockName = (device: string) => device.replace(/^\/dev\//, "").replaceAll("/", "_");

const fileName = (device: string) => `LCK..${lockName(device)}`;

/** Who may open a port, and so who may use or replace its owner. */
export type Access = Pick<Stats, "uid" | "gid" | "mode">;

export const isOpenToAll = ({ mode }: Access) => (mode & 0o006) === 0o006;
export const isOpenToGroup = ({ mode }: Access) => (mode & 0o060) === 0o060;

/** Gives a file of ours to the port's users. Returns the mode that lets them, and only them, write to it. */
export function shareWith(port: Access, chown: (uid: number, gid: number) => void): number {
  const uid = process.geteuid?.() === 0 ? port.uid : -1;
  const joined = unless(["EPERM", "EINVAL"], () => chown(uid, port.gid) ?? true);
  return isOpenToAll(port) ? 0o666 : joined && isOpenToGroup(port) ? 0o660 : 0o600;
}

function pidIn(path: string): number {
  const text = unless(
    [...NOT_ALLOWED, "ENOTDIR"],
    () => statSync(path).isFile() && readFileSync(path, "latin1"),
  );
  return Number.parseInt(text || "", 10);
}

/** The process IDs that lock files name for this device, living or not. */
export function lockedBy(device: string): number[] {
  // Where /run/lock is closed to users, other programs lock in a folder of the system's choosing.
  const folders = new Set([lockFolder(), SYSTEM_FOLDER, `${SYSTEM_FOLDER}/lockdev`, "/var/spool/uucp"]);
  return [...folders].map((folder) => pidIn(join(folder, fileName(device)))).filter((pid) => pid > 0);
}

/** Takes back the lock of an owner known to be dead, whose ID may by now be another process's. */
export function removeLockOf(device: string, pid: number): void {
  if (pidIn(join(lockFolder(), fileName(device))) === pid) writeLockFile(device)();
}

/**
 * Names this process in the lock file, and gives the function that takes that back. Call it only once no
 * living holder has been found. The folder is sticky, so another user's stale file is rewritten in place;
 * if even that is refused, the port's flock still keeps others out.
 */
export function writeLockFile(device: string): () => void {
  const path = join(lockFolder(), fileName(device));
  const remove = () => unless(NOT_ALLOWED, () => unlinkSync(path));
  remove();
  const created = unless([...NOT_ALLOWED, "EEXIST"], () =>
    openSync(path, O_WRONLY | O_CREAT | O_EXCL, 0o644),
  );
  const fd =
    created ?? unless([...NOT_ALLOWED, "ENXIO"], () => openSync(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK));
  if (fd === undefined) return () => {};
  if (created !== undefined)
    fchmodSync(fd, 0o044 | shareWith(statSync(device), (uid, gid) => fchownSync(fd, uid, gid)));
  ftruncateSync(fd);
  writeSync(fd, `${String(process.pid).padStart(10)}\n`);
  return () => {
    ftruncateSync(fd);
    closeSync(fd);
    remove();
  };
}
