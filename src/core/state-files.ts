// Under `sudo -E`, and any sudo on macOS, root writes state files in a user's home. They must belong to that
// user, or the next command run without sudo could not change them.
import { existsSync, lchownSync, mkdirSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { unless } from "./errno.ts";

/** When run as root, gives a new file or folder the owner of the folder that holds it. */
export function inheritOwner(path: string): void {
  if (process.geteuid?.() !== 0) return;
  const { uid, gid } = statSync(dirname(path));
  if (uid !== 0) unless(["EPERM", "EINVAL"], () => lchownSync(path, uid, gid));
}

/** Like `mkdir -p`, with each new folder owned as its parent is. */
export function makeFolder(path: string): void {
  if (existsSync(path)) return;
  makeFolder(dirname(path));
  unless(["EEXIST"], () => mkdirSync(path));
  inheritOwner(path);
}
