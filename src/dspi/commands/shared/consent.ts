import { confirm } from "../../../cli/confirm.ts";
import { Failure } from "../../../core/failure.ts";
import type { Slot } from "../../device/slots/directory.ts";
import type { Consent } from "../../device/slots/edit-slots.ts";

/** Runs a job that may destroy a preset. If it would, asks, and runs it again with leave for that one slot. */
export async function withConsent<Result>(
  options: { yes?: boolean },
  attempt: (consent: Consent) => Promise<Result>,
): Promise<Result> {
  try {
    return await attempt(options.yes);
  } catch (error) {
    if (!(error instanceof Failure) || error.reason !== "needs_consent") throw error;
    await confirm(error.message, options);
    return attempt((error.fields as { target: Slot }).target);
  }
}
