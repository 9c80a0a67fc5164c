import { confirm } from "../../../cli/confirm.ts";
import { Failure } from "../../../core/failure.ts";
import type { Slot } from "../../device/slots/directory.ts";
import type { Consent } from "../../device/slots/edit-slots.ts";

/** Runs an operation that may destroy a preset or a file. If it would, asks, and runs it again with consent. */
export async function withConsent<Result>(
  options: { yes?: boolean },
  attempt: (consent: Consent) => Promise<Result>,
): Promise<Result> {
  try {
    return await attempt(options.yes);
  } catch (error) {
    if (!(error instanceof Failure) || error.reason !== "needs_consent") throw error;
    await confirm(error.message, options);
    // Consent is for the slot that the question named, in case another client changes the slots meanwhile.
    return attempt((error.fields as { target?: Slot }).target ?? true);
  }
}
