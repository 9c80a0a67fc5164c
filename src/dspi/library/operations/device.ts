import { needsConsent } from "../../device/consent.ts";
import type { RequestContext } from "../request.ts";
import type { ConsentOptions } from "./slots.ts";

/** Gives the live settings their factory values, and leaves the device muted. The slots stay. */
export async function reset({ run }: RequestContext, options: ConsentOptions = {}) {
  if (!options.yes)
    throw needsConsent(
      "This removes all live EQ, crossovers, routes and limiters, and leaves the device muted.",
    );
  return run("reset", undefined);
}

/** Stops the firmware. The board then shows up on USB as the drive called `drive`. */
export async function bootloader({ run }: RequestContext, options: ConsentOptions = {}) {
  if (!options.yes)
    throw needsConsent(
      "This stops the audio and loses all that is not saved. The device stays off until it gets new firmware over USB, or a power cut.",
    );
  return run("bootloader", undefined);
}
