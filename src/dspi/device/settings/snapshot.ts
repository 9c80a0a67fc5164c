// The whole live state, and the way back to it.
import { Failure } from "../../../core/failure.ts";
import type { Device } from "../device.ts";
import { readDirectory } from "../slots/directory.ts";
import { LiveState, readBulk, settingsIn } from "./live-state.ts";
import { planFor } from "./plan.ts";
import { writePlan } from "./transaction.ts";

export interface Snapshot {
  /** The active slot, counted from 1. */
  active: number;
  masterVolumeInPresets: boolean;
  /** The bulk block, in hex. */
  bulk: string;
}

export interface Restored {
  /** How many settings differed. */
  changed: number;
  attempts: number;
  /** The sections that differ and that the parameter table does not cover. */
  unrestored: string[];
}

/** The format, chip and sizes. */
const IDENTITY_BYTES = 8;

const OTHER_SECTIONS: [name: string, start: number, end: number][] = [
  ["output pins", 816, 824],
  ["I2S wiring", 4632, 4648],
  ["input wiring", 4717, 4732],
  ["ADAT output", 5868, 5876],
];

export async function takeSnapshot(device: Device): Promise<Snapshot> {
  const { active, masterVolumeInPresets } = await readDirectory(device);
  return { active: active + 1, masterVolumeInPresets, bulk: (await readBulk(device)).toString("hex") };
}

/** Brings every setting back, volumes included. It loads no slot. */
export async function restoreSnapshot(device: Device, snapshot: Snapshot): Promise<Restored> {
  const live = await LiveState.of(device);
  const [then, now] = [Buffer.from(snapshot.bulk, "hex"), await readBulk(device)];
  const differs = (start: number, end: number) => !then.subarray(start, end).equals(now.subarray(start, end));
  if (then.length !== now.length || differs(0, IDENTITY_BYTES))
    throw new Failure("invalid", "That state was read from another kind of device or firmware.");
  for (const entry of settingsIn(now, live.chip)) live.remember(entry);
  const plan = await planFor(live, settingsIn(then, live.chip));
  return {
    changed: plan.changes.length,
    attempts: await writePlan(live, plan),
    unrestored: OTHER_SECTIONS.filter(([, start, end]) => differs(start, end)).map(([name]) => name),
  };
}
