// A factory reset. It removes the crossovers and lifts every mute, and the volumes are all that it leaves alone.
// So the volumes are turned right down until the device has been muted again.
import { Failure } from "../../core/failure.ts";
import { poll } from "../../core/wait.ts";
import { WRITES } from "../protocol/commands/operations.ts";
import type { Field } from "../protocol/settings/fields.ts";
import { rangeOf } from "../protocol/settings/limits.ts";
import type { Device } from "./device.ts";
import {
  afterChanges,
  isSame,
  LiveState,
  readBulk,
  readSetting,
  type SettingValue,
  settingsAndWiringIn,
  valuesOf,
  withValues,
} from "./settings/live-state.ts";
import { isOn } from "./settings/loudness.ts";
import { MASTER_VOLUME, MUTE, planFor } from "./settings/plan.ts";
import { writePlan } from "./settings/transaction.ts";
import { KEPT_CHANGES, logEntriesOf, readUndoContext, type UndoLog, VOLUMES } from "./settings/undo-log.ts";
import { StateLost, Writer } from "./settings/writer.ts";
import { LONGEST_LOAD_MS, sendSlotCommand } from "./slots/load-slot.ts";
import { readSource, USB } from "./slots/source.ts";

const POLL_MS = 15;
const WAIT = { everyMs: POLL_MS, forMs: LONGEST_LOAD_MS };

const lowest = (volume: SettingValue) =>
  withValues(volume, { value: rangeOf(volume.parameter.fields[0] as Field)[0] });

/** Reads every setting that a reset can change into `live`. */
async function readAll(live: LiveState): Promise<SettingValue[]> {
  const all = settingsAndWiringIn(await readBulk(live.device), live.chip);
  for (const entry of all) live.remember(entry);
  return all;
}

/** Unlike `writePlan`, this does not roll back after a failure, since that would lift the mute. */
const write = async (live: LiveState, wanted: SettingValue[]) =>
  new Writer(live, await planFor(live, wanted)).run();

async function resetAndMute(live: LiveState, muted: SettingValue): Promise<void> {
  const { device } = live;
  await sendSlotCommand(device, WRITES.factoryReset, 0);
  const isUnmuted = await poll(async () => !isOn(await readSetting(device, MUTE)), WAIT);
  if (!isUnmuted) throw new Failure("failed", "The device has shown no sign of the reset.");
  await write(live.afresh(), [muted]);
  // The switch to USB comes later, and in some firmware sets the volume.
  await poll(async () => (await readSource(device)) === USB, WAIT);
}

/** Brings the volumes back, and gives every setting as the reset has left it. */
async function readBackAndRestore(live: LiveState, muted: SettingValue, volumes: SettingValue[]) {
  const now = live.afresh();
  const all = await readAll(now);
  // A restart lifts the mute as a reset does, but brings back the master volume and the start-up slot.
  if (!isSame(now.get(MASTER_VOLUME), lowest(now.get(MASTER_VOLUME))))
    throw new StateLost("the master volume");
  if (all.some((entry) => entry.parameter.role === "filter" && valuesOf(entry).type !== 0))
    throw new Failure("failed", "The device still has filters after the reset.");
  await write(now, [muted, ...volumes]);
  if (!isOn(await readSetting(live.device, MUTE))) throw new StateLost("the mute");
  return all.map((entry) => afterChanges([muted, ...volumes], entry));
}

/** Gives the live settings their factory values, and leaves the device muted. No slot changes. */
export async function resetDevice(device: Device, _: undefined, log?: UndoLog) {
  const live = await LiveState.of(device);
  const before = await readAll(live);
  const volumes = VOLUMES.map((setting) => live.get(setting));
  const muted = withValues(live.get(MUTE), { value: true });
  const silence = volumes.map(lowest);
  const history = log?.read() ?? [];
  const change = { label: "reset", time: new Date().toISOString(), ...(await readUndoContext(live)) };
  const logReset = (from: SettingValue[], to: SettingValue[]) =>
    log?.write([...history, { ...change, settings: logEntriesOf(live, from, to) }].slice(-KEPT_CHANGES));

  logReset(before, [muted, ...silence]);
  await writePlan(live, await planFor(live, [muted, ...silence])).catch((error) => {
    if (!device.session.changes.mayHaveChanged) log?.write(history);
    throw error;
  });
  try {
    await resetAndMute(live, muted);
    const after = await readBackAndRestore(live, muted, volumes);
    const changed = live.changesAmong(after);
    logReset([...new Set([...changed, MUTE].map((entry) => live.get(entry)))], after);
    return { changed: changed.filter(({ parameter }) => parameter !== MUTE.parameter).length, muted: true };
  } catch (error) {
    const cause = Failure.from(error);
    const isMuted = await write(live.afresh(), [muted]).then(
      () => true,
      () => false,
    );
    throw new Failure(
      "uncertain",
      `${cause.message} The crossovers may be gone. ${isMuted ? "The device is left muted, and its volumes may be at their lowest." : "The volumes were turned right down first."}`,
      {
        hint: "Check with 'dspi get' before you play anything. 'dspi undo --force' brings back all the earlier settings.",
        fields: cause.fields,
      },
    );
  }
}
