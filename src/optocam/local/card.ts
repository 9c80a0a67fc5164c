// How full a disk is.
import { statfsSync } from "node:fs";
import { clamp } from "../../core/clamp.ts";

interface Space {
  free_bytes?: number | undefined;
  total_bytes?: number | undefined;
}

export function spaceOf(path: string) {
  const { bavail, blocks, bsize } = statfsSync(path);
  return { free_bytes: bavail * bsize, total_bytes: blocks * bsize };
}

/** Under a twentieth is free, where that counts as at least 200 MB (sixty photos) and at most 1 GB. */
export function isNearlyFull({ free_bytes, total_bytes = 0 }: Space, margin = 1): boolean {
  return free_bytes !== undefined && free_bytes < margin * clamp(total_bytes / 20, 200e6, 1e9);
}
