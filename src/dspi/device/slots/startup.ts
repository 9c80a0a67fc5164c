// What the device plays after a power cut: the start-up slot, and a master volume that is stored apart from it.
import { Failure } from "../../../core/failure.ts";
import { READS, WRITES } from "../../protocol/commands/operations.ts";
import type { Device } from "../device.ts";
import { numberIn, readSetting } from "../settings/live-state.ts";
import { MASTER_VOLUME } from "../settings/plan.ts";
import { type Directory, findSlot, readDirectory, type SlotSelector, type Startup } from "./directory.ts";
import { writeFlash } from "./flash.ts";

export interface Boot {
  startup: Startup;
  /** The slot that would be loaded now. */
  startup_slot: number;
  startup_name: string;
  /** An empty slot starts with no EQ and no crossovers. */
  startup_empty: boolean;
  /** Left out where each slot holds its own. */
  startup_master_volume_db?: number | undefined;
}

const readStoredVolume = async (device: Device) =>
  (await device.read(READS.storedMasterVolume)).readFloatLE();

export async function readBoot(device: Device): Promise<Boot> {
  const directory = await readDirectory(device);
  const { startup, active, masterVolumeInPresets } = directory;
  const { slot, name, occupied } = await findSlot(
    device,
    directory,
    startup === "last" ? active + 1 : startup,
  );
  const volume = masterVolumeInPresets ? undefined : Number((await readStoredVolume(device)).toFixed(2));
  return {
    startup,
    startup_slot: slot,
    startup_name: name,
    startup_empty: !occupied,
    startup_master_volume_db: volume,
  };
}

export async function writeStartup(device: Device, { active }: Directory, startup: Startup): Promise<void> {
  await writeFlash(device, {
    what: "the start-up slot",
    operation: WRITES.startup,
    payload: startup === "last" ? Buffer.of(1, active) : Buffer.of(0, startup - 1),
    isDone: async () => (await readDirectory(device)).startup === startup,
  });
}

/** Stores the live master volume for the next start, unless that is stored already. */
export async function storeMasterVolume(device: Device): Promise<void> {
  const live = Math.fround(numberIn(await readSetting(device, MASTER_VOLUME)));
  const isDone = async () => (await readStoredVolume(device)) === live;
  if (await isDone()) return;
  await writeFlash(device, {
    what: "the stored master volume",
    operation: WRITES.storeMasterVolume,
    isDone,
  });
}

/** `selector` is a slot, or null for whichever was active last. */
export async function setStartup(device: Device, { selector }: { selector: SlotSelector | null }) {
  const directory = await readDirectory(device);
  const { slot, occupied } = await findSlot(device, directory, selector ?? directory.active + 1);
  if (!occupied) {
    throw new Failure(
      "invalid",
      `Slot ${slot} is empty. The device would start with no EQ and no crossovers.`,
      {
        hint: `Save to it first: dspi save ${slot}`,
      },
    );
  }
  const startup = selector === null ? "last" : slot;
  const changed = startup !== directory.startup;
  if (changed) await writeStartup(device, directory, startup);
  return { ...(await readBoot(device)), changed };
}
