// Carrying out a plan: all of it, read back, or none of it.
import { Failure } from "../../../core/failure.ts";
import { PARAMETERS } from "../../protocol/settings/parameters.ts";
import { settingName } from "../../protocol/settings/settings.ts";
import { isSame, type LiveState, type SettingValue, withValues } from "./live-state.ts";
import { isOn, mayBeLouder } from "./loudness.ts";
import { MUTE, planFor, type WritePlan } from "./plan.ts";
import { StateLost, Writer } from "./writer.ts";

/** What a change that stopped midway has left on the device. */
interface PartialChange {
  changed: SettingValue[];
  /** Written, and not read back. */
  unknown: SettingValue[];
}

function partialChangeOf(live: LiveState, writers: Writer[]): PartialChange {
  const sent = [...new Map(writers.flatMap((writer) => [...writer.sent])).values()];
  return {
    changed: sent.flatMap(({ entry, isConfirmed }) =>
      isConfirmed && !isSame(entry, live.get(entry)) ? entry : [],
    ),
    unknown: sent.flatMap(({ entry, isConfirmed }) => (isConfirmed ? [] : entry)),
  };
}

function uncertain(
  summary: string,
  hint: string,
  live: LiveState,
  { changed, unknown }: PartialChange,
): Failure {
  const names = (entries: SettingValue[]) => entries.map((entry) => settingName(entry, live.chip));
  const mutes = [...changed, ...unknown]
    .filter(({ parameter }) => parameter.role === "mute")
    .filter((mute) => !isOn(live.get(mute)));
  const muted = mutes.flatMap(({ parameter, address }) =>
    parameter === PARAMETERS.outputMute ? address + 1 : [],
  );
  const sentences = [
    summary,
    `Settings known to have changed: ${changed.length}; written and not read back: ${unknown.length}.`,
    muted.length > 0 && `To protect the speakers, these outputs are left muted: ${muted.join(", ")}.`,
    mutes.some(({ parameter }) => parameter === MUTE.parameter) &&
      "To protect the speakers, the device is left muted.",
  ];
  return new Failure("uncertain", sentences.filter(Boolean).join(" "), {
    hint,
    fields: { changed: names(changed), unknown: names(unknown), muted },
  });
}

/** Every setting that a plan writes or changes, as it was before. */
export const touchedBy = (live: LiveState, { changes, stages }: WritePlan): SettingValue[] => [
  ...new Set([...changes, ...stages.flat()].map((entry) => live.get(entry))),
];

/**
 * After a restart neither the earlier state nor the wanted one is safe to write, since either may have relied on
 * settings that were never saved. Only our own loud writes are dealt with: taken back where that is quieter, and
 * otherwise muted.
 */
async function silenceAfterLoss(live: LiveState, loss: StateLost, forward: Writer, writers: Writer[]) {
  const now = live.afresh();
  const sent = [...forward.sent.values()].map(({ entry }) => entry);
  const isStillLive = (entry: SettingValue) =>
    isSame(entry, now.get(entry)) && !isSame(entry, live.get(entry));
  await now.read(sent);
  const loud = sent.filter((entry) => isStillLive(entry) && mayBeLouder(live.get(entry), entry));
  const quieter = loud
    .filter((entry) => !mayBeLouder(entry, live.get(entry)))
    .map((entry) => live.get(entry));
  const mute = quieter.length < loud.length ? await now.read([MUTE]) : [];
  for (const entry of mute) live.remember(entry);
  const plan = await planFor(now, [...mute.map((entry) => withValues(entry, { value: true })), ...quieter]);
  const back = new Writer(now, { ...plan, stages: [plan.changes], result: plan.changes });
  writers.push(back);
  await back.run();
  for (const entry of plan.changes) now.remember(entry);
  const changed = [...sent.filter(isStillLive), ...live.changesAmong(plan.changes)];
  if (changed.length === 0)
    return new Failure("failed", `${loss.message} Nothing of the change is left.`, loss);
  const hint = `${loss.hint} 'dspi set mute off' or 'dspi set output.N.mute off' lifts a mute.`;
  return uncertain(loss.message, hint, live, { changed, unknown: [] }).with(loss.fields);
}

async function rollBack(
  live: LiveState,
  plan: WritePlan,
  cause: Failure,
  writers: Writer[],
): Promise<Failure> {
  const now = live.afresh();
  const backPlan = await planFor(now, touchedBy(live, plan));
  // The rollback may mute or lower settings that the change did not, and their earlier values must be known too.
  for (const entry of touchedBy(now, backPlan)) live.remember(live.find(entry) ?? entry);
  const back = new Writer(now, backPlan);
  writers.push(back);
  await back.run();
  return new Failure(cause.outcome, `${cause.message} The earlier state was restored and read back.`, {
    hint: cause.hint,
    fields: { ...cause.fields, restored: true },
  });
}

/** Gives the most tries that a write needed. Any failure but `uncertain` leaves nothing of the change behind. */
export async function writePlan(
  live: LiveState,
  plan: WritePlan,
  checkEarlierChanges?: () => Promise<void>,
): Promise<number> {
  const { session } = live.device;
  const checkpoint = session.changes.checkpoint();
  const forward = new Writer(live, plan, checkEarlierChanges);
  const writers = [forward];
  const recover = async (cause: Failure): Promise<Failure> => {
    if (cause instanceof StateLost) return silenceAfterLoss(live, cause, forward, writers);
    try {
      await forward.checkAfterLostReply();
    } catch (error) {
      if (error instanceof StateLost) return recover(error);
      throw error;
    }
    return rollBack(live, plan, cause, writers);
  };
  try {
    await forward.run();
    return forward.attempts;
  } catch (error) {
    if (!session.changes.mayHaveChanged) throw error;
    const cause = Failure.from(error);
    const failure = await recover(cause).catch(() =>
      uncertain(
        `The change stopped midway and could not be taken back. ${cause.message}`,
        "Once the device answers again, 'dspi get' shows its state. Take the change back with 'dspi undo', or repeat it to finish it, unless it is a step or toggle. Either lifts the mutes.",
        live,
        partialChangeOf(live, writers),
      ),
    );
    if (failure.outcome !== "uncertain") checkpoint.markUnchanged();
    throw failure;
  }
}
