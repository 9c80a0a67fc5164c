// Whether a store is far enough from the photo folder to count as a second copy.
import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { unless } from "../../../core/errno.ts";
import { Failure } from "../../../core/failure.ts";
import { isWithin } from "../../photos/scan.ts";
import type { Store } from "../../stores/store.ts";

/** Partitions of one card count as one disk. */
function diskOf(path: string): string {
  const { dev } = statSync(path, { bigint: true });
  const numbers = `${(dev >> 8n) & 0xfffn}:${(dev & 0xffn) | ((dev >> 12n) & 0xfff00n)}`;
  const device = unless(["ENOENT"], () => realpathSync(`/sys/dev/block/${numbers}`));
  if (!device) return String(dev);
  return existsSync(join(device, "partition")) ? dirname(device) : device;
}

export const isOnSameDisk = (folder: string, { directory }: Store) =>
  directory !== undefined && diskOf(directory) === diskOf(folder);

export function checkStoreIsElsewhere(folder: string, store: Store, allowSameDisk: boolean): void {
  if (store.directory && isWithin(folder, store.directory)) {
    throw new Failure("invalid", `The store ${store.label} is inside the photo folder.`, {
      hint: "Sync to a store elsewhere before pruning.",
    });
  }
  if (allowSameDisk || !isOnSameDisk(folder, store)) return;
  throw new Failure(
    "invalid",
    `The store ${store.label} is on the same disk as the photos, so it is no second copy.`,
    {
      hint: "Add --same-disk if that is what you want.",
    },
  );
}
