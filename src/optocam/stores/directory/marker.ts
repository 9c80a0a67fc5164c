// An unmounted mount point is an ordinary empty directory, so a store is known by a marker file.
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { shellWord } from "../../../core/text.ts";
import { checkFormat, FORMAT, readState, shortHash, writeState } from "../../local/state.ts";
import { STORE_MARKER } from "../../photos/scan.ts";
import { StoreFault, type StoreOptions } from "../store.ts";
import { disk, ignoring, readRegular, syncDirectory, withFile, writeAll } from "./disk.ts";
import { linkIfFree } from "./link.ts";
import { missingMount } from "./mounts.ts";

export async function readMarker(root: string): Promise<string | undefined> {
  const path = join(root, STORE_MARKER);
  let text = "";
  await readRegular(path, (chunk) => {
    text ||= chunk.toString();
  });
  const [, format, id] = /"format":\s*(\d+),\s*"id":\s*"([0-9a-f]{16})"/.exec(text) ?? [];
  if (id) checkFormat(Number(format), path);
  return id;
}

async function createMarker(root: string, replace: boolean): Promise<string | undefined> {
  const id = randomBytes(8).toString("hex");
  const path = join(root, STORE_MARKER);
  const temp = `${path}.${id}`;
  try {
    await withFile(temp, "wx", async (fd) => {
      await writeAll(fd, [Buffer.from(`${JSON.stringify({ format: FORMAT, id })}\n`)]);
      await disk.fsync(fd);
    });
    // Of several cameras that start together, the first one's marker is kept.
    if (!(await linkIfFree(temp, path)) && replace && !(await readMarker(root)))
      await disk.rename(temp, path);
  } finally {
    await ignoring(["ENOENT"], disk.unlink(temp));
  }
  await syncDirectory(root);
  return readMarker(root);
}

export const wrongStore = (path: string, found: string | undefined) =>
  new StoreFault(
    found
      ? `${path} is not the store that was there before.`
      : `${path} has no store marker, so its disk may not be mounted.`,
    { hint: `Mount the store. If it is meant to be new: optocam sync --to ${shellWord(path)} --new-store` },
  );

/** The ID of the store that the user calls `path` and whose real path is `root`. */
export async function identify(path: string, root: string, access: StoreOptions["access"]): Promise<string> {
  const stateFile = `stores/${shortHash(path)}.json`;
  const remembered = access === "new" ? undefined : readState<{ id: string }>(stateFile)?.id;
  let id = await readMarker(root);
  if (remembered) {
    if (id !== remembered) throw wrongStore(path, id);
    return id;
  }
  if (!id && access !== "read") {
    const point = missingMount(root);
    if (point) {
      throw new StoreFault(`${path} lies on ${point}, which is not mounted.`, {
        hint: `Run: mount ${shellWord(point)}`,
      });
    }
    id = await createMarker(root, access === "new");
  }
  if (!id) throw wrongStore(path, id);
  if (access !== "read") writeState(stateFile, { path, id });
  return id;
}
