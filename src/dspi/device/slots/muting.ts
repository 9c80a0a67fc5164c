// Loading a slot with the device muted. No slot holds the mute, so it outlasts the load.
import { Failure } from "../../../core/failure.ts";
import { settingName } from "../../protocol/settings/settings.ts";
import {
  includesSetting,
  type LiveState,
  numberIn,
  readSetting,
  type SettingValue,
  withValues,
} from "../settings/live-state.ts";
import { isOn } from "../settings/loudness.ts";
import { MUTE, planFor } from "../settings/plan.ts";
import { writePlan } from "../settings/transaction.ts";
import {
  loggedSettings,
  type PastChange,
  readUndoContext,
  recordHex,
  type UndoLog,
} from "../settings/undo-log.ts";
import { StateLost, Writer } from "../settings/writer.ts";

export interface Muting<Result> {
  /** What the undo log calls it, should it be cut short. */
  label: string;
  /** Volumes that may be no higher than this when the mute is lifted. */
  ceilings: SettingValue[];
  log: UndoLog | undefined;
  /** Set where a failure leaves settings live that nobody asked to hear. */
  staysMutedOnFailure?: boolean;
  /** The same for work that ends well. Only the user lifts that mute. */
  staysMutedAfter?: (result: Result) => boolean;
}

/** The load that was cut short and may have left the device muted, unless the mute has been set since. */
export function interruptedLoad(log: UndoLog | undefined): PastChange | undefined {
  const last = log
    ?.read()
    .findLast(({ settings }) => settings.some(({ name }) => name === MUTE.parameter.name));
  return last?.isSlotLoad ? last : undefined;
}

/** Those of `ceilings` that lie below what `live` has read. */
const exceededCeilings = (live: LiveState, ceilings: SettingValue[]) =>
  ceilings.filter((ceiling) => numberIn(ceiling) < numberIn(live.get(ceiling)));

/** The mute and volumes to go back to. If an earlier command left the device muted, they are those that it found. */
async function stateToRestore(live: LiveState, { ceilings, log }: Muting<never>) {
  const [mute] = (await live.read([MUTE])) as [SettingValue];
  const last = interruptedLoad(log);
  const isLeftMuted = isOn(mute) && last && last.serial === (await readUndoContext(live)).serial;
  const [earlierMute = mute, ...earlier] = isLeftMuted
    ? loggedSettings(live, last).map(({ before }) => before)
    : [];
  await live.read(earlier);
  const lowered = exceededCeilings(live, earlier);
  return {
    mute: earlierMute,
    ceilings: [...lowered, ...ceilings.filter((entry) => !includesSetting(lowered, entry))],
  };
}

function leftMuted(cause: Failure, live: LiveState, ceilings: SettingValue[]): Failure {
  const volumes = ceilings.map((entry) => `${settingName(entry, live.chip)} ${numberIn(entry)} `).join("");
  return new Failure("uncertain", `${cause.message} To protect the speakers, the device is left muted.`, {
    hint: `Once it answers again, repeat the command, which lifts the mute. Or: dspi set ${volumes}mute off`,
    fields: cause.fields,
  });
}

/** Runs `work` with the device muted. `checkMuted` throws if the mute has gone, as it does in a restart. */
export async function whileMuted<Result>(
  live: LiveState,
  muting: Muting<Result>,
  work: (checkMuted: () => Promise<void>) => Promise<Result>,
): Promise<Result> {
  const { device } = live;
  const { session } = device;
  const { label, log } = muting;
  const { mute, ceilings } = await stateToRestore(live, muting);
  const muted = withValues(mute, { value: true });
  const logged = log?.read() ?? [];
  const history = logged.filter(({ isSlotLoad }) => !isSlotLoad);
  if (log) {
    const settings = [mute, ...ceilings].map((entry) => ({
      name: settingName(entry, live.chip),
      before: recordHex(entry),
      after: entry === mute ? [recordHex(muted)] : [],
    }));
    const entry = { label, time: new Date().toISOString(), ...(await readUndoContext(live)), settings };
    log.write([...history, { ...entry, passing: [MUTE.parameter.name], isSlotLoad: true }]);
  }
  const checkpoint = session.changes.checkpoint();
  await writePlan(live, await planFor(live, [muted])).catch((error) => {
    if (!session.changes.mayHaveChanged) log?.write(logged);
    throw error;
  });
  // The mute is lifted again below, or else reported there.
  checkpoint.markUnchanged();

  const checkMuted = async () => {
    if (!isOn(await readSetting(device, MUTE))) throw new StateLost("the mute");
  };
  const outcome = await work(checkMuted).then((result) => ({ result }), Failure.from);
  const afterWork = session.changes.checkpoint();
  const now = live.afresh();
  if (outcome instanceof StateLost && muting.staysMutedOnFailure) {
    // A restart lifts the mute, and a load may have reached the device before that was noticed.
    await now.read([MUTE]);
    await writePlan(now, await planFor(now, [muted]));
    throw leftMuted(outcome, live, ceilings);
  }
  try {
    // A load that was sent into silence may yet happen, and bring its volume.
    if (outcome instanceof Failure && (muting.staysMutedOnFailure || session.changes.contradicts(outcome)))
      throw outcome;
    await now.read([...ceilings, MUTE]);
    const staysMuted = !(outcome instanceof Failure) && muting.staysMutedAfter?.(outcome.result);
    const wanted = [
      ...exceededCeilings(now, ceilings),
      ...(isOn(now.get(MUTE)) && !staysMuted ? [mute] : []),
    ];
    await new Writer(now, await planFor(now, wanted)).run();
  } catch (error) {
    if (error instanceof StateLost) throw error;
    throw leftMuted(outcome instanceof Failure ? outcome : Failure.from(error), live, ceilings);
  }
  afterWork.markUnchanged();
  log?.write(history);
  if (outcome instanceof Failure) throw outcome;
  if (!isOn(now.get(MUTE))) throw new StateLost("the mute");
  return outcome.result;
}
