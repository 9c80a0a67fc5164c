import type { Device } from "../device.ts";
import { type Restored, restoreSnapshot, type Snapshot } from "../settings/snapshot.ts";
import { applySlot } from "./apply-slot.ts";
import { readDirectory } from "./directory.ts";

/** Makes the snapshot's slot active again, and then brings back the edits that were made on top of it. */
export async function returnTo(device: Device, snapshot: Snapshot): Promise<Restored> {
  if ((await readDirectory(device)).active + 1 !== snapshot.active)
    await applySlot(device, { selector: snapshot.active });
  return restoreSnapshot(device, snapshot);
}
