// What `verify` and `prune` share: this camera's folder, store and records.
import type { ToolCommand } from "../../../cli/command.ts";
import type { Output } from "../../../cli/output.ts";
import { isGone, newWriter, thisCamera } from "../../local/camera.ts";
import { loadFilter } from "../../photos/filter.ts";
import { resolveFolder } from "../../photos/scan.ts";
import { findQueue, registerCamera } from "../../queue/fleet.ts";
import { openStore } from "../../stores/open.ts";
import {
  folderOf,
  openQueue,
  type RedisOptions,
  type StoreFlags,
  storeOf,
  withCameraName,
  withFolder,
  withRedis,
  withStore,
} from "./options.ts";

export type LocalCameraOptions = RedisOptions & StoreFlags;

export const withLocalCamera = (command: ToolCommand) =>
  withRedis(withCameraName(withStore(withFolder(command))));

/** This camera's folder and store, without Redis. */
export async function openCameraStore(
  given: string | undefined,
  options: LocalCameraOptions,
  access: "read" | "write",
) {
  const to = storeOf(options);
  const folder = resolveFolder(folderOf(given));
  const camera = await thisCamera(options.camera);
  const store = await openStore(to, {
    camera: camera.name,
    writer: newWriter(camera),
    access,
    folder,
    isGone: (name) => isGone(camera, name),
  });
  return { folder, filter: await loadFilter(options), camera, store };
}

export async function openLocalCamera(
  given: string | undefined,
  options: LocalCameraOptions,
  io: Output,
  access: "read" | "write",
) {
  // Bad usage is reported before Redis is started, and no store is set up without Redis.
  storeOf(options);
  resolveFolder(folderOf(given));
  const base = await openQueue(options, io);
  const local = await openCameraStore(given, options, access);
  const queue = await (access === "write" ? registerCamera : findQueue)(base, local.camera);
  return { ...local, queue: { ...queue, storeId: local.store.id } };
}
