// What a running simulator can be told: to fail, or to act as if someone else were controlling it.

import { clamp } from "../../core/clamp.ts";
import { Failure } from "../../core/failure.ts";
import { SLOT_COUNT } from "../protocol/chips.ts";
import { PARAMETERS } from "../protocol/settings/parameters.ts";
import { DEFAULT_DROPOUT_MS, DROPOUT_CAUSES } from "./audio-health.ts";
import type { Cable } from "./cable.ts";
import { parseFault } from "./faults.ts";
import { floats, paddedName } from "./memory.ts";
import type { Simulator } from "./simulator.ts";

export const CONTROLS = {
  "fault FAULT": "add a fault",
  heal: "end all faults",
  unplug: "pull the cable",
  plug: "put it back",
  restart: "cut the power and restore it",
  "dropout [cable|host|clock|load] [MS]": "the audio drops out, and the fault counters show it",
  "load SLOT": "another controller loads a slot",
  "rename SLOT NAME": "another controller renames one",
  "damage SLOT": "loads of it are acknowledged and do nothing",
  "volume DB": "someone turns the knob",
};

function slotIndex(text: string): number {
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= SLOT_COUNT) return Number(text) - 1;
  throw new Failure("invalid", `"${text}" is not a slot from 1 to ${SLOT_COUNT}.`);
}

function dropOut(core: Simulator["core"], words: string[]): void {
  const cause = DROPOUT_CAUSES.find((name) => name === words[0]);
  const [ms = `${DEFAULT_DROPOUT_MS}`, ...extra] = words.slice(cause ? 1 : 0);
  if (!/^\d+$/.test(ms) || extra.length > 0)
    throw new Failure("invalid", `Write: dropout [${DROPOUT_CAUSES.join("|")}] [MS].`);
  core.dropOut(Number(ms), cause);
}

export async function runControl(
  line: string,
  { core, faults, uart }: Simulator,
  cable?: Cable,
): Promise<void> {
  const [control = "", argument = "", ...rest] = line.trim().split(/\s+/);
  const now = performance.now();
  if (control === "fault") faults.add(parseFault(argument));
  else if (control === "heal") {
    uart.heal();
    core.health.endDropouts();
  } else if (control === "dropout") dropOut(core, [argument, ...rest].filter(Boolean));
  else if (control === "unplug") await cable?.unplug();
  else if (control === "plug") await cable?.plug();
  else if (control === "restart") core.powerCycle();
  else if (control === "load") core.load(slotIndex(argument), now);
  else if (control === "damage") core.damagedSlots.add(slotIndex(argument));
  else if (control === "rename") {
    const index = slotIndex(argument);
    core.writeFlash(now, 1, () => core.memory.names.splice(index, 1, paddedName(rest.join(" "))));
  } else if (control === "volume" && argument && Number.isFinite(Number(argument))) {
    core.store(PARAMETERS.volume.offset(0), floats(clamp(Number(argument), -60, 0)), "control");
  } else if (control)
    throw new Failure("invalid", `"${line}" is not one of: ${Object.keys(CONTROLS).join(", ")}.`);
}
