import { existsSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../../core/failure.ts";
import type { StoreOptions } from "./store.ts";

/** Throws if `key`, which has just been written to the store, shows in the photo folder. */
export function checkOutsideFolder(label: string, key: string, { camera, folder }: StoreOptions): void {
  if (!folder || ![key, key.slice(camera.length)].some((path) => existsSync(join(folder, path)))) return;
  throw new Failure("invalid", `The store ${label} is the photo folder itself, so it holds no second copy.`, {
    hint: `A file written to the store showed up in ${folder}. Sync to a store elsewhere.`,
  });
}

/** Whether the photo folder has a file at `key`, or below some last part of the store's address. */
export function showsInFolder(address: string, key: string, { folder }: StoreOptions): boolean {
  const parts = address.split("/");
  return folder !== undefined && parts.some((_, at) => existsSync(join(folder, ...parts.slice(at + 1), key)));
}
