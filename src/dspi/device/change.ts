// Reading and changing settings by name.
import { Failure } from "../../cli/outcome.ts";
import type { Values } from "../protocol/fields.ts";
import { nameOnChip, settingNamed, settingsByName } from "../protocol/setting-names.ts";
import { isInFormat, settingName } from "../protocol/settings.ts";
import { isWire } from "../protocol/wiring.ts";
import type { Device } from "./device.ts";
import { refuseLostHighPass } from "./high-passes.ts";
import { among, type Entry, isAmong, LiveState, numberIn, valuesOf } from "./live-state.ts";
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
  /** The wishes were not written with these outputs in mind, so they may not take a high-pass band away. */
  keepsHighPasses?: boolean;
  /** Settings to read along, whether they change or not. */
  report?: string[];
}

export interface Reading {
  setting: string;
  values: Values;
}

export interface Changed {
  changes: Difference[];
  attempts: number;
  /** The parts of a file that this device does not have. */
  lacking: string[];
  /** The settings in `report`, as they end up. */
  readings: Reading[];
  /** What will keep the change from being heard. */
  notes: string[];
}

async function refuseIfSlot(device: Device, name: string): Promise<void> {
  const slot = await findOccupied(device, await readDirectory(device), name);
  if (!slot) return;
  throw new Failure("invalid", `"${name}" is both slot ${slot.slot} and a file in the presets folder.`, {
    hint: `Write slot:${name} or file:${name}.`,
    fields: { reason: "ambiguous" },
  });
}

/** `entries`, with every level that would lie above its ceiling brought down to it. */
function under(ceilings: Entry[], entries: Entry[], live: LiveState): Entry[] {
  const binding = ceilings.filter(
    (ceiling) => numberIn(among(entries, ceiling)[0] ?? live.get(ceiling)) > numberIn(ceiling),
  );
  return [...binding, ...entries.filter((entry) => !isAmong(binding, entry))];
}

export async function changeSettings(device: Device, change: Change, undoLog?: UndoLog): Promise<Changed> {
  if (change.unlessSlot) await refuseIfSlot(device, change.unlessSlot);
  const live = await LiveState.of(device);
  const hasInputBands = change.wishes.some(({ setting }) => /^input\.\d\.band/.test(setting));
  const watched = [...(change.report ?? []), ...(hasInputBands ? ["eq-bypass"] : [])].flatMap((name) => {
    const setting = settingNamed(name, live.chip);
    return setting ? { name, ...setting } : [];
  });
  const { wanted, ceilings, lacking } = await resolveWishes(live, change.wishes, watched);
  if (change.keepsHighPasses) await refuseLostHighPass(live, wanted);
  const { earlier, mayLift } = await leftBehind(live, wanted, ceilings, undoLog);
  const plan = await planFor(live, under(ceilings, mayLift ? [...wanted, ...earlier] : wanted, live));
  const isIdle = change.dryRun || plan.changes.length === 0;
  const attempts = isIdle ? 0 : await carryOutUndoably(live, plan, change.label, undoLog);
  const readings = watched.map((setting) => ({
    setting: setting.name,
    values: valuesOf(among(plan.changes, setting)[0] ?? live.get(setting)),
  }));
  const isBypassed = readings.some(({ setting, values }) => setting === "eq-bypass" && values.value);
  const held = mayLift ? [] : earlier.map((entry) => settingName(entry, live.chip));
  const notes = [
    isBypassed && "The EQ is bypassed. To hear it: dspi set eq-bypass off",
    held.length > 0 &&
      `An earlier change was cut short, and still holds ${held.join(", ")} to protect the speakers.`,
  ].filter((note) => note !== false);
  return { changes: differencesIn(live, plan), attempts, lacking, readings, notes };
}

export const compareSettings = (device: Device, change: Change, undoLog?: UndoLog) =>
  changeSettings(device, { ...change, dryRun: true }, undoLog);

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
