import { Failure } from "../../core/failure.ts";
import type { OwnerClient, RunOptions } from "../owner/client/client.ts";
import type { RunJob } from "../owner/jobs.ts";
import { previewPreset } from "../presets/apply-preset.ts";
import type { PresetOptions } from "../presets/options.ts";
import { withStateRestored } from "./keep-state.ts";
import { type BurstPlan, runBurst } from "./plan.ts";
import { queuedApplies, queuedReads } from "./queued.ts";
import { readExpectedHex } from "./reads.ts";
import type { BurstTotals } from "./totals.ts";
import { type Collision, runUnqueued } from "./unqueued.ts";

export interface DeviceBurst extends PresetOptions {
  plan: BurstPlan;
  names: string[];
  split: boolean;
  /** Totals for each mode that is to run. */
  queued: BurstTotals | undefined;
  unqueued: BurstTotals | undefined;
}

/** Checks every name before the first request. Gives those that are slots. */
async function slotsAmong(run: RunJob, burst: DeviceBurst) {
  const found = await Promise.all(burst.names.map((name) => previewPreset(run, name, burst)));
  return found.flatMap((preset) =>
    preset.source === "slot" ? { slot: preset.slot, name: preset.preset } : [],
  );
}

/** Runs a burst through the owner, and leaves the device as it was found. */
export async function burstDevice(client: OwnerClient, job: RunOptions, burst: DeviceBurst) {
  const { plan, names, split, queued, unqueued } = burst;
  // Saving and restoring the state are not part of the test, and Ctrl-C must not skip the restore.
  const run: RunJob = (kind, input) =>
    client.run(kind, input, { ...job, signal: undefined, priority: "normal" });
  const slots = names.length > 0 ? await slotsAmong(run, burst) : [];
  if (unqueued && slots.length < names.length) {
    throw new Failure("invalid", "The race can load only slots, since a file is many writes.", {
      hint: "Name slots, or none.",
    });
  }
  const expectedHex = await readExpectedHex(run);
  let collision: Collision | undefined;
  const runAll = async () => {
    if (unqueued)
      collision = await runUnqueued(
        run,
        { ...plan, id: queued ? `${plan.id}-unsafe` : plan.id },
        { split, slots, expectedHex },
        unqueued,
      );
    if (!queued) return;
    const target =
      names.length > 0 ? queuedApplies(client, job, names, burst) : queuedReads(client, job, expectedHex);
    const connection = await client.connect();
    await runBurst(plan, target, queued);
    queued.duplicates = connection.duplicateAnswers;
  };
  const unrestored = names.length > 0 ? await withStateRestored(run, runAll) : await runAll().then(() => []);
  return { collision, unrestored };
}
