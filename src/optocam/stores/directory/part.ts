import { constants } from "node:fs";
import { shortHash } from "../../local/state.ts";
import { completePart } from "../resume.ts";
import type { Content, Transfer } from "../store.ts";
import { disk, ignoring, readRegular, setFileDate, withFile } from "./disk.ts";

/** Never truncates, since another process of this camera may be writing the same bytes. */
export const PART_FLAGS = constants.O_WRONLY | constants.O_CREAT | constants.O_NOFOLLOW;

/** Completes the partial copy at `path`. `write` copies the photo into it from an offset on. */
export async function completeFile(
  path: string,
  content: Content,
  transfer: Transfer,
  write: (from: number) => Promise<void>,
) {
  const found = await ignoring(["ENOENT"], disk.lstat(path));
  // With a second name, it has already become a stored photo, which must never be written to.
  const isUsable = found?.isFile() && found.nlink <= 1 && found.size <= content.size;
  if (found && !isUsable) await disk.unlink(path);
  const length = found && isUsable ? found.size : 0;
  const read = (from: number, to: number, take: (chunk: Buffer) => unknown) =>
    readRegular(path, take, from, to);
  await completePart({ id: shortHash(path), read, write }, length, content, transfer);
  const { mtimeMs } = content;
  if (length > 0 && mtimeMs !== undefined)
    await withFile(path, "r", async (fd) => (await setFileDate(fd, mtimeMs)) && disk.fsync(fd));
}
