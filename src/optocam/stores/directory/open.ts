import { once } from "node:events";
import { join, resolve } from "node:path";
import { Failure } from "../../../core/failure.ts";
import { isWithin } from "../../photos/scan.ts";
import { StallGuard } from "../stall.ts";
import type { Store, StoreOptions } from "../store.ts";
import { disk, ignoring, noteFrozen } from "./disk.ts";
import { storeFault } from "./faults.ts";
import { identify } from "./marker.ts";
import { isOnRemoteMount } from "./mounts.ts";
import { DirectoryStore } from "./store.ts";
import { SyncedWriter } from "./synced-writer.ts";

/** Lets a child process be the first to touch a network mount: unlike a thread, it can be abandoned if the mount is frozen. */
async function waitForMount(path: string, signal: AbortSignal): Promise<void> {
  const { spawn } = await import("node:child_process");
  await once(spawn("/bin/df", ["-P", path], { stdio: "ignore", signal, killSignal: "SIGKILL" }), "exit");
}

async function checkNotPhotoFolder(root: string, { camera, folder }: StoreOptions): Promise<void> {
  const cameraFolder = (await ignoring(["ENOENT"], disk.realpath(join(root, camera)))) ?? join(root, camera);
  if (!folder || (folder !== root && !isWithin(cameraFolder, folder))) return;
  throw new Failure("invalid", `The store ${root} would put the photos back in their own folder.`, {
    hint: "Give --to a directory on another disk.",
  });
}

export function open(to: string, options: StoreOptions): Promise<Store> {
  const path = resolve(to);
  return new StallGuard(path).run(async ({ signal }) => {
    try {
      signal.onabort = noteFrozen;
      const mayBeRemote = isOnRemoteMount(path) !== false;
      if (mayBeRemote) await waitForMount(path, signal);
      const root = await disk.realpath(path);
      await checkNotPhotoFolder(root, options);
      const id = await identify(path, root, options.access);
      return new DirectoryStore(id, path, root, options, new SyncedWriter(mayBeRemote));
    } catch (error) {
      throw storeFault(error, path);
    }
  });
}
