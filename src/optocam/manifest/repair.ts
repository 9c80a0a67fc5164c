import type { Camera } from "../local/camera.ts";
import { inPages } from "../photos/scan.ts";
import { PIECE_RECORDS } from "./due.ts";
import type { Manifest } from "./read.ts";

/**
 * Writes all that can still be read once more, since a damaged piece may have held the other copy of any record.
 * The damaged pieces stay where they are, and a last piece tells readers to pass over them.
 */
export async function replaceDamagedPieces(manifest: Manifest, camera: Camera): Promise<void> {
  const { folder, damaged } = manifest;
  const about = { sequence: manifest.sequence + 1, kind: "copy", writer: camera.id.slice(0, 8) } as const;
  for (const page of manifest.pages()) {
    for (const records of inPages(page, PIECE_RECORDS))
      await folder.writeAndReadBack(about, { records, replaces: [] });
  }
  await folder.writeAndReadBack(about, { records: [], replaces: damaged.map(({ name }) => name) });
}
