import { Failure } from "../../core/failure.ts";
import type { RunJob } from "../owner/jobs.ts";

/**
 * Runs `work`, then puts back the active slot and every unsaved edit. Gives the sections that had been
 * edited and that we cannot write.
 */
export async function withStateRestored(run: RunJob, work: () => Promise<void>): Promise<string[]> {
  const snapshot = await run("snapshot", undefined);
  const { slots } = await run("listSlots", undefined);
  if (!slots[snapshot.active - 1]?.occupied) {
    throw new Failure(
      "invalid",
      `The active slot (${snapshot.active}) is empty, so the device could not be put back as it is.`,
      {
        hint: `Save it first with 'dspi save ${snapshot.active}', or name no presets, to only read.`,
      },
    );
  }
  const failure = await work().then(() => undefined, Failure.from);
  const { unrestored } = await run("returnTo", snapshot).catch((error) => {
    throw new Failure(
      "uncertain",
      `The earlier state could not be put back. ${Failure.from(error).message}`,
      {
        hint: `Slot ${snapshot.active} was active: 'dspi apply ${snapshot.active}' loads it, without any unsaved edits.`,
      },
    );
  });
  if (failure) throw failure;
  return unrestored;
}
