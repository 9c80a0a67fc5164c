// Under `sudo -E`, and any sudo on macOS, root writes in a user's home. That user must be able to go on there.
import { existsSync, lchownSync, mkdirSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { unless } from "./errno.ts";

/** Gives something that root has just made to whoever has the folder that it is in. */
export function handOver(path: string): void {
  if (process.geteuid?.() !== 0) return;
  const { uid, gid } = statSync(dirname(path));
  if (uid !== 0) unless(["EPERM", "EINVAL"], () => lchownSync(path, uid, gid));
}

export function makeFolder(path: string): void {
  if (existsSync(path)) return;
  makeFolder(dirname(path));
  unless(["EEXIST"], () => mkdirSync(path));
  handOver(path);
}
