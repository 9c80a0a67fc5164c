// An owner that is stopped or killed drops its jobs. Where it is safe, the HTTP front sends such a job to the
// next owner, so that its callers need not know about restarts.
import { Failure } from "../../core/failure.ts";
import type { Change } from "../device/settings/change.ts";
import { mayBeStep, type SlotApply } from "../device/slots/apply-slot.ts";
import type { JobInput, JobKind, JobResult, RunJob } from "../owner/jobs.ts";

const wasDropped = (error: unknown): error is Failure =>
  error instanceof Failure && (error.reason === "owner_stopped" || error.reason === "owner_lost");

/** Whether a change has the same effect done twice as done once. A step or a toggle has not. */
function isIdempotent(kind: JobKind, input: unknown): boolean {
  if (kind === "applySlot") return !mayBeStep((input as SlotApply).selector);
  return kind === "changeSettings" && (input as Change).requests.every(({ step }) => step === undefined);
}

export const repeatingDropped =
  (run: RunJob): RunJob =>
  async <Kind extends JobKind>(kind: Kind, input: JobInput<Kind>): Promise<JobResult<Kind>> => {
    try {
      return await run(kind, input);
    } catch (error) {
      if (!wasDropped(error)) throw error;
      if (error.outcome !== "uncertain") return run(kind, input);
      if (!isIdempotent(kind, input)) throw error;
      // The first attempt may have changed the device, so a second failure must not say that nothing changed.
      return run(kind, input).catch(() => Promise.reject(error));
    }
  };
