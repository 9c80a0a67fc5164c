import { Failure } from "../../../core/failure.ts";
import type { RequestContext } from "../request.ts";
import type { ConsentOptions } from "./slots.ts";

function requireConsent({ yes }: ConsentOptions, consequence: string): void {
  if (!yes)
    throw new Failure("invalid", consequence, {
      hint: "Add --yes to go ahead.",
      fields: { reason: "needs_consent" },
    });
}

/** Gives the live settings their factory values, and leaves the device muted. The slots stay. */
export async function reset({ run }: RequestContext, options: ConsentOptions = {}) {
  requireConsent(
    options,
    "This removes all live EQ, crossovers, routes and limiters, and leaves the device muted.",
  );
  return run("reset", undefined);
}

/** Stops the firmware. The board then shows up on USB as the drive called `drive`. */
export async function bootloader({ run }: RequestContext, options: ConsentOptions = {}) {
  requireConsent(
    options,
    "This stops the audio and loses all that is not saved. The device stays off until it gets new firmware over USB, or a power cut.",
  );
  return run("bootloader", undefined);
}
