// The default mode: every request is a job in the owner's queue.
import type { OwnerClient, RunOptions } from "../owner/client/client.ts";
import type { RunJob } from "../owner/jobs.ts";
import { applyPreset } from "../presets/apply-preset.ts";
import type { PresetOptions } from "../presets/options.ts";
import { type BurstTarget, inTurn, namesPreset } from "./plan.ts";
import { describeRead, readAt } from "./reads.ts";

type Shared = Omit<RunOptions, "id">;

export const queuedReads = (
  client: OwnerClient,
  { priority, onTrace }: Shared,
  expectedHex: (turn: number) => string | undefined,
): BurstTarget => ({
  asks: describeRead,
  send: async (turn, id) =>
    (await client.run("readNameBytes", readAt(turn), { id, priority, onTrace })).hex === expectedHex(turn),
});

export const queuedApplies = (
  client: OwnerClient,
  shared: Shared,
  presets: string[],
  options: PresetOptions,
): BurstTarget => ({
  asks: (turn) => inTurn(presets, turn),
  async send(turn, id) {
    // Merged applies would hide what a burst is there to test.
    const run: RunJob = (kind, input) =>
      client.run(kind, kind === "applySlot" ? Object.assign({ alone: true }, input) : input, {
        ...shared,
        id,
      });
    return namesPreset(await applyPreset(run, inTurn(presets, turn), options), inTurn(presets, turn));
  },
});
