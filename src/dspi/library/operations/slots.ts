import type { Consent } from "../../device/slots/edit-slots.ts";
import { listPresetFiles } from "../../presets/folder.ts";
import { slotSelector } from "../../presets/locate.ts";
import { nameArgument } from "../arguments.ts";
import type { RequestContext } from "../request.ts";

export interface ConsentOptions {
  /**
   * Agrees to the loss of a preset. Without it, the call throws with the reason `needs_consent`.
   * Pass that failure's `fields.target` here to agree to the loss of that one preset only.
   */
  yes?: Consent;
}

const selectorOf = (slot: string | number) => slotSelector(nameArgument(slot, "the slot"));

/** The ten slots, and the files in the presets folder. */
export async function presets({ run, presetsFolder }: RequestContext) {
  const files = listPresetFiles(presetsFolder);
  return { ...(await run("listSlots", undefined)), files };
}

/** Saves the live state to a slot, by default the active one. A new name takes the first empty slot. */
export function save(
  { run }: RequestContext,
  slot?: string | number,
  { name, yes }: ConsentOptions & { name?: string | undefined } = {},
) {
  return run("saveSlot", {
    selector: slot === undefined ? undefined : selectorOf(slot),
    name: name === undefined ? undefined : nameArgument(name, "the name"),
    consent: yes,
  });
}

/** Gives a slot a new name, of up to 31 bytes. */
export const rename = ({ run }: RequestContext, slot: string | number, name: string) =>
  run("renameSlot", { selector: selectorOf(slot), name: nameArgument(name, "the new name") });

/** Empties a slot. The active slot and the start-up slot are refused. */
export const deleteSlot = ({ run }: RequestContext, slot: string | number, { yes }: ConsentOptions = {}) =>
  run("deleteSlot", { selector: selectorOf(slot), consent: yes });

/** Reads the slot that the device starts with, or chooses it. `"last"` is whichever was active last. */
export function startup({ run }: RequestContext, slot?: string | number) {
  if (slot === undefined) return run("readBoot", undefined);
  return run("setStartup", { selector: String(slot).toLowerCase() === "last" ? null : selectorOf(slot) });
}
