// Brings one file into the parts folder, going on from whatever an earlier attempt left there.
import { appendFileSync, lstatSync, mkdirSync, rmSync } from "node:fs";
import { uptime } from "node:os";
import { dirname, extname, join } from "node:path";
import { shortHash } from "../local/state.ts";
import { isVideoName } from "../photos/file-types.ts";
import { cannotWrite, hashFile, PARTS_FOLDER, PhotoFailed } from "./folder.ts";
import { versionOf } from "./record.ts";
import type { RemoteFile, SourceConnection } from "./source.ts";

export type Download = { status: "whole"; sha256: string } | { status: "changed" | "mismatch" };

/** With a hash to check the result, a GIF that has grown can go on from its earlier bytes. Without one it cannot. */
export function partPath(folder: string, connection: SourceConnection, file: RemoteFile): string {
  const name = shortHash(connection.hash ? file.name : versionOf(file));
  // Only its extension tells a video made of JPEGs from a finished picture.
  return join(folder, PARTS_FOLDER, isVideoName(file.name) ? name + extname(file.name) : name);
}

/** How many bytes of the part can be kept. */
function usableBytes(part: string, file: RemoteFile, isHashed: boolean): number {
  const stats = lstatSync(part, { throwIfNoEntry: false });
  if (!stats) return 0;
  // A second link is a photo in the folder: a run was killed while it moved this part into place.
  const isOurs = stats.isFile() && stats.nlink === 1;
  // A power cut here may have left holes in the part, which only a hash would show.
  const isTrusted = isHashed || stats.ctimeMs > Date.now() - uptime() * 1000;
  if (isOurs && isTrusted && stats.size <= file.size) return stats.size;
  rmSync(part, { recursive: true });
  return 0;
}

export async function download(
  folder: string,
  connection: SourceConnection,
  file: RemoteFile,
  onBytes: (count: number) => void,
): Promise<Download> {
  const part = partPath(folder, connection, file);
  mkdirSync(dirname(part), { recursive: true });
  let position = usableBytes(part, file, Boolean(connection.hash));
  appendFileSync(part, "");
  const result = await connection.read(file, position, (chunk) => {
    // What a file has gained since it was listed is left for the next look.
    const listed = chunk.subarray(0, Math.max(0, file.size - position));
    position += chunk.length;
    try {
      // A blocking write holds the camera back when the disk is slower than the link.
      appendFileSync(part, listed);
    } catch (error) {
      throw cannotWrite(folder, error);
    }
    onBytes(listed.length);
  });
  if (result.status === "unreadable") throw new PhotoFailed(`the camera cannot read it: ${result.reason}`);
  if (result.status === "changed" || position !== file.size) return { status: "changed" };
  const sha256 = await hashFile(part);
  const isIntact = result.sha256 === undefined || result.sha256 === sha256;
  if (sha256 && isIntact) return { status: "whole", sha256 };
  rmSync(part, { force: true });
  return { status: "mismatch" };
}
