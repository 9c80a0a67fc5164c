import { Failure } from "../../core/failure.ts";
import type { OwnerClient, RunOptions } from "../owner/client/client.ts";
import type { RunJob } from "../owner/jobs.ts";
import { type PresetOptions, previewPreset } from "../presets/apply-preset.ts";
import { keepingState } from "./keep-state.ts";
import { type BurstPlan, runBurst } from "./plan.ts";
import { queuedApplies, queuedReads } from "./queued.ts";
import { rightAnswers } from "./reads.ts";
import type { BurstTotals } from "./tally.ts";
import { type Collision, runUnqueued } from "./unqueued.ts";

export interface DeviceBurst extends PresetOptions {
  volley: BurstPlan;
  names: string[];
  split: boolean;
  /** A tally for each way that is to be fired. */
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

/** Fires at the device through its owner, and leaves it as it was found. */
export async function burstDevice(client: OwnerClient, job: RunOptions, burst: DeviceBurst) {
  const { volley, names, split, queued, unqueued } = burst;
  // Looking before and putting back after are not part of the test, and Ctrl-C must not skip the putting back.
  const run: RunJob = (kind, input) =>
    client.run(kind, input, { ...job, signal: undefined, priority: "normal" });
  const slots = names.length > 0 ? await slotsAmong(run, burst) : [];
  if (unqueued && slots.length < names.length) {
    throw new Failure("invalid", "The race can load only slots, since a file is many writes.", {
      hint: "Name slots, or none.",
    });
  }
  const rightAnswer = await rightAnswers(run);
  let collision: Collision | undefined;
  const fireAll = async () => {
    if (unqueued)
      collision = await runUnqueued(
        run,
        { ...volley, id: queued ? `${volley.id}-unsafe` : volley.id },
        { split, slots, rightAnswer },
        unqueued,
      );
    if (!queued) return;
    const target =
      names.length > 0 ? queuedApplies(client, job, names, burst) : queuedReads(client, job, rightAnswer);
    const connection = await client.connect();
    await runBurst(volley, target, queued);
    queued.duplicates = connection.secondAnswers;
  };
  const unrestored = names.length > 0 ? await keepingState(run, fireAll) : await fireAll().then(() => []);
  return { collision, unrestored };
}
