// Reading and changing settings by name.
import { Failure } from "../../cli/outcome.ts";
import type { Values } from "../protocol/fields.ts";
import { PARAMETERS } from "../protocol/parameters.ts";
import { nameOnChip, settingsByName } from "../protocol/setting-names.ts";
import { settingName } from "../protocol/settings.ts";
import { isWire } from "../protocol/wiring.ts";
import type { Device } from "./device.ts";
import { isInFormat, LiveState, numberIn, offsetOf, valuesOf } from "./live-state.ts";
import { type Difference, differencesIn, planFor } from "./plan.ts";
import { findOccupied, readDirectory } from "./slots.ts";
import { carryOutUndoably, leftBehind, type UndoLog } from "./undo.ts";
import { lacks, resolveWishes, type Wish } from "./wishes.ts";

export interface Change {
  wishes: Wish[];
  /** What `undo` will call it. */
  label: string;
  dryRun?: boolean | undefined;
  /** The name that the file was found by. A slot of that name makes the request ambiguous. */
  unlessSlot?: string | undefined;
}

export interface Changed {
  changes: Difference[];
  attempts: number;
  /** The parts of a file that this device does not have. */
  lacking: string[];
  /** What will keep the change from being heard. */
  notes: string[];
}

const EQ_BYPASS = { parameter: PARAMETERS.eqBypass, address: 0 };

async function refuseIfSlot(device: Device, name: string): Promise<void> {
  const slot = await findOccupied(device, await readDirectory(device), name);
  if (!slot) return;
  throw new Failure("invalid", `"${name}" is both slot ${slot.slot} and a file in the presets folder.`, {
    hint: `Write slot:${name} or file:${name}.`,
    fields: { reason: "ambiguous" },
  });
}

export async function changeSettings(device: Device, change: Change, undoLog?: UndoLog): Promise<Changed> {
  if (change.unlessSlot) await refuseIfSlot(device, change.unlessSlot);
  const live = await LiveState.of(device);
  const hasInputBands = change.wishes.some(({ setting }) => /^input\.\d\.band/.test(setting));
  const { wanted, lacking } = await resolveWishes(live, change.wishes, hasInputBands ? [EQ_BYPASS] : []);
  const { earlier, mayLift } = await leftBehind(live, wanted, undoLog);
  const plan = await planFor(live, mayLift ? [...wanted, ...earlier] : wanted);
  const isIdle = change.dryRun || plan.changes.length === 0;
  const attempts = isIdle ? 0 : await carryOutUndoably(live, plan, change.label, undoLog);
  const bypass = wanted.find((entry) => offsetOf(entry) === offsetOf(EQ_BYPASS)) ?? live.get(EQ_BYPASS);
  const held = mayLift ? [] : earlier.map((entry) => settingName(entry, live.chip));
  const notes = [
    hasInputBands && numberIn(bypass) !== 0 && "The EQ is bypassed. To hear it: dspi set eq-bypass off",
    held.length > 0 &&
      `An earlier change was cut short, and still holds ${held.join(", ")} to protect the speakers.`,
  ].filter((note) => note !== false);
  return { changes: differencesIn(live, plan), attempts, lacking, notes };
}

export const compareSettings = (device: Device, change: Change, undoLog?: UndoLog) =>
  changeSettings(device, { ...change, dryRun: true }, undoLog);

export interface Reading {
  setting: string;
  values: Values;
}

/** The settings that have these names, or whose names begin with them. With no names, all of them. */
export async function readSettings(device: Device, { names }: { names: string[] }) {
  const live = await LiveState.of(device);
  const all = [...settingsByName(live.chip)].filter(([, { parameter }]) => !isWire(parameter));
  const chosen = (names.length > 0 ? names : [""]).flatMap((typed) => {
    const name = nameOnChip(typed, live.chip);
    const found = all.filter(([whole]) => !name || whole === name || whole.startsWith(`${name}.`));
    if (found.length > 0) return found.map(([, setting]) => setting);
    throw new Failure("invalid", `${name}: ${lacks(name, live.chip)}.`, {
      hint: "'dspi get' shows what it has.",
    });
  });
  const format = chosen.some(({ parameter }) => parameter.since) ? await live.format() : 0;
  const entries = await live.read([...new Set(chosen)].filter((setting) => isInFormat(setting, format)));
  const readings = entries.map(
    (entry): Reading => ({ setting: settingName(entry, live.chip), values: valuesOf(entry) }),
  );
  return { chip: live.chip, readings };
}
