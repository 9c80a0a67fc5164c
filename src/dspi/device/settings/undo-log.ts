import { READS } from "../../protocol/commands/operations.ts";
import { settingNamed } from "../../protocol/settings/setting-names.ts";
import { type Setting, settingName } from "../../protocol/settings/settings.ts";
import {
  afterChanges,
  includesSetting,
  isSame,
  type LiveState,
  matching,
  numberIn,
  offsetOf,
  type SettingValue,
  settingValue,
} from "./live-state.ts";
import { mayBeLouder } from "./loudness.ts";
import { MASTER_VOLUME, VOLUME, type WritePlan } from "./plan.ts";
import { touchedBy, writePlan } from "./transaction.ts";
import { StateLost } from "./writer.ts";

export interface PastChange {
  label: string;
  time: string;
  serial: string;
  /** The active slot, counted from 1. */
  slot: number;
  /** The volume and the master volume together, in dB, once the change was made. */
  volume: number;
  /** Records in hex. `after` holds each value that the change may have left behind. */
  settings: { name: string; before: string; after: string[] }[];
  /** In a change that was cut short, the mutes and levels that were to last only until its end. */
  passing?: string[];
  /** For a step or toggle, the settings that it moved. */
  steps?: string | undefined;
  /** It is a slot load, during which the device was muted. Such an entry stays only if that was cut short. */
  isSlotLoad?: boolean;
}

/** A device's changes, oldest first, kept where its next owner finds them. */
export interface UndoLog {
  read(): PastChange[];
  write(changes: PastChange[]): void;
}

export const KEPT_CHANGES = 10;
export const VOLUMES = [VOLUME, MASTER_VOLUME];

export const recordHex = ({ record }: SettingValue) => record.toString("hex");

/** What must still hold for a change to be taken back safely. */
export async function readUndoContext(live: LiveState, changes: SettingValue[] = []) {
  const volumes = (await live.read(VOLUMES)).map((now) => numberIn(afterChanges(changes, now)));
  return {
    serial: await live.device.serial(),
    slot: (await live.device.read(READS.activeSlot)).readUInt8() + 1,
    volume: volumes.reduce((sum, volume) => sum + volume),
  };
}

/** `before` as it was, each with the values that `written` gives it. */
export const logEntriesOf = (
  live: LiveState,
  before: SettingValue[],
  written: SettingValue[],
): PastChange["settings"] =>
  before.map((entry) => ({
    name: settingName(entry, live.chip),
    before: recordHex(entry),
    after: matching(written, entry).map(recordHex),
  }));

/**
 * A restart takes away whatever earlier commands set and nobody saved, and a loud write may rely on that. So this
 * throws if a logged setting that the plan leaves alone is now louder, or if another slot is active.
 */
async function checkEarlierChanges(live: LiveState, plan: WritePlan, history: PastChange[]): Promise<void> {
  const now = live.afresh();
  const { serial, slot } = await readUndoContext(now);
  const sinceLoad = history.filter((past) => past.serial === serial && past.slot !== 0 && !past.passing);
  const last = sinceLoad.at(-1);
  if (last && last.slot !== slot) throw new StateLost(`slot ${last.slot}`);
  const latest = new Map(
    sinceLoad
      .filter((past) => past.slot === slot)
      .flatMap((past) => loggedSettings(live, past))
      .map(({ before, known }) => [offsetOf(before), known.at(-1) as SettingValue]),
  );
  const relied = [...latest.values()].filter((entry) => !includesSetting(plan.result, entry));
  await now.read(relied);
  const lost = relied.find((entry) => !isSame(entry, now.get(entry)) && mayBeLouder(entry, now.get(entry)));
  if (lost) throw new StateLost(settingName(lost, live.chip));
}

/** Logs `during` first, so that a change that is cut short can be taken back, even if the owner dies. */
export async function writeLogged(
  live: LiveState,
  plan: WritePlan,
  log: UndoLog,
  history: Record<"before" | "during" | "after", PastChange[]>,
): Promise<number> {
  log.write(history.during.slice(-KEPT_CHANGES));
  const attempts = await writePlan(live, plan, () => checkEarlierChanges(live, plan, history.before)).catch(
    (error) => {
      if (!live.device.session.changes.mayHaveChanged) log.write(history.before);
      throw error;
    },
  );
  log.write(history.after.slice(-KEPT_CHANGES));
  return attempts;
}

/** A run of steps of one setting is one change, as long as each began where the one before it ended. */
function withStepsJoined(history: PastChange[]): PastChange[] {
  const [previous, last] = history.slice(-2);
  if (!previous || !last?.steps || previous.passing) return history;
  const earlier = new Map(previous.settings.map((setting) => [setting.name, setting]));
  const continues =
    (["steps", "serial", "slot"] as const).every((key) => previous[key] === last[key]) &&
    last.settings.every(({ name, before }) => earlier.get(name)?.after.includes(before) ?? true);
  if (!continues) return history;
  for (const setting of last.settings)
    earlier.set(setting.name, { ...setting, before: earlier.get(setting.name)?.before ?? setting.before });
  return [...history.slice(0, -2), { ...last, settings: [...earlier.values()] }];
}

export async function writeWithUndo(
  live: LiveState,
  plan: WritePlan,
  description: Pick<PastChange, "label" | "steps">,
  log?: UndoLog,
): Promise<number> {
  if (!log) return writePlan(live, plan);
  const before = log.read();
  const change = {
    ...description,
    time: new Date().toISOString(),
    ...(await readUndoContext(live, plan.changes)),
  };
  const plus = (more: Pick<PastChange, "settings" | "passing">) => [...before, { ...change, ...more }];
  const changed = plan.changes.map((entry) => live.get(entry));
  const touched = touchedBy(live, plan);
  const passing = touched
    .filter((entry) => !changed.includes(entry))
    .map((entry) => settingName(entry, live.chip));
  return writeLogged(live, plan, log, {
    before,
    during: plus({
      settings: logEntriesOf(live, touched, [...plan.stages.flat(), ...plan.changes]),
      passing,
    }),
    after: withStepsJoined(plus({ settings: logEntriesOf(live, changed, plan.changes) })),
  });
}

/** `known` is every value that the setting can have without anyone else's doing. */
export const loggedSettings = (live: LiveState, { settings }: PastChange) =>
  settings.flatMap(({ name, before, after }) => {
    const setting = settingNamed(name, live.chip);
    const entry = (record: string) => settingValue(setting as Setting, Buffer.from(record, "hex"));
    return setting ? [{ name, before: entry(before), known: [before, ...after].map(entry) }] : [];
  });

/**
 * The mutes and lowered levels that a change left when it was cut short, with the values that they had before it.
 * They may be lifted only if `wanted` and `ceilings` cover everything that the change was setting.
 */
export async function leftoverProtections(
  live: LiveState,
  wanted: SettingValue[],
  ceilings: SettingValue[],
  log?: UndoLog,
) {
  const none = { earlier: [], mayLift: false };
  const last = log?.read().at(-1);
  if (!last?.passing?.length || last.isSlotLoad) return none;
  const { serial, slot } = await readUndoContext(live);
  if (serial !== last.serial || slot !== last.slot) return none;
  const open = loggedSettings(live, last).filter(({ before }) => !includesSetting(wanted, before));
  const passing = open.filter(({ name }) => last.passing?.includes(name));
  await live.read(passing.map(({ before }) => before));
  const earlier = passing
    .filter(
      ({ before, known }) =>
        !isSame(before, live.get(before)) && known.some((entry) => isSame(entry, live.get(before))),
    )
    .map(({ before }) => before);
  const mayLift = open.every((step) => passing.includes(step) || includesSetting(ceilings, step.before));
  return { earlier, mayLift };
}

/** Saving makes another slot active and changes no setting, so earlier changes can still be taken back. */
export function followSave(log: UndoLog | undefined, from: number, to: number): void {
  const history = log?.read() ?? [];
  if (history.length > 0)
    log?.write(history.map((past) => (past.slot === from ? { ...past, slot: to } : past)));
}
