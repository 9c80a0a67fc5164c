// Carrying out a plan: all of it, read back, or none of it.

import { setTimeout as delay } from "node:timers/promises";
import { uptimeMs } from "../../cli/clock.ts";
import { Failure } from "../../cli/outcome.ts";
import { isLostReply, MAX_ATTEMPTS, Refused } from "../link/session.ts";
import { PARAMETERS } from "../protocol/parameters.ts";
import { setCall, settingName } from "../protocol/settings.ts";
import { isWire } from "../protocol/wiring.ts";
import { type Entry, isSame, type LiveState, numberIn, offsetOf } from "./live-state.ts";
import { type Plan, planFor } from "./plan.ts";

const BACKOFF_MS = 10;
/** The input source and the wiring change only once the audio has faded and the outputs have restarted. */
const DEFERRED_MS = 1000;
const POLL_MS = 25;

const isDeferred = ({ parameter }: Entry) => parameter === PARAMETERS.source || isWire(parameter);

class Writer {
  attempts = 1;
  /** The last value sent for each setting, and whether it has been read back. */
  readonly sent = new Map<number, { entry: Entry; isConfirmed: boolean }>();

  constructor(private readonly live: LiveState) {}

  async run({ stages }: Plan): Promise<void> {
    for (const stage of stages) {
      for (let [left, attempt] = [stage, 1]; left.length > 0; attempt++) {
        if (attempt > MAX_ATTEMPTS) throw this.notTaken(left);
        if (attempt > 1) await delay(BACKOFF_MS * attempt);
        this.attempts = Math.max(this.attempts, attempt);
        for (const entry of left) await this.write(entry);
        left = await this.missing(left);
      }
    }
  }

  /** Later writes may lean on this one, so after a lost reply it is read back before they go out. */
  private async write(entry: Entry): Promise<void> {
    const { dialect, session } = this.live.device;
    const { parameter, record } = entry;
    const calls = isWire(parameter) ? parameter.calls(dialect, record) : [setCall(dialect, entry, record)];
    this.sent.set(offsetOf(entry), { entry, isConfirmed: false });
    for (let attempt = 1; ; attempt++) {
      this.attempts = Math.max(this.attempts, attempt);
      try {
        for (const call of calls) await session.send(call);
        return;
      } catch (error) {
        // A later write of this stage may free the pin, and the stage is then tried again.
        if (error instanceof Refused && isWire(parameter)) return;
        if (!isLostReply(error)) throw error;
        if ((await this.missing([entry])).length === 0) return;
        if (attempt === MAX_ATTEMPTS) throw error;
      }
    }
  }

  /** Reads back, and gives what the device does not hold. */
  private async missing(entries: Entry[], deadline = uptimeMs() + DEFERRED_MS): Promise<Entry[]> {
    const now = this.live.afresh();
    await now.read(entries);
    const left = entries.filter((entry) => !isSame(entry, now.get(entry)));
    for (const entry of entries)
      this.sent.set(offsetOf(entry), { entry, isConfirmed: !left.includes(entry) });
    if (!left.some(isDeferred) || uptimeMs() > deadline) return left;
    await delay(POLL_MS);
    return this.missing(left, deadline);
  }

  private notTaken(entries: Entry[]): Failure {
    const names = entries.map((entry) => settingName(entry, this.live.chip));
    const more = names.length > 3 ? ` and ${names.length - 3} more` : "";
    return new Failure("failed", `The device did not take ${names.slice(0, 3).join(", ")}${more}.`, {
      hint: "Its firmware may not allow that value, or another controller is changing it too.",
      fields: { not_taken: names },
    });
  }
}

function uncertain(cause: Failure, live: LiveState, writers: Writer[]): Failure {
  const sent = [...new Map(writers.flatMap((writer) => [...writer.sent])).values()];
  const names = (some: typeof sent) => some.map(({ entry }) => settingName(entry, live.chip));
  const changed = sent.filter(({ entry, isConfirmed }) => isConfirmed && !isSame(entry, live.get(entry)));
  const unknown = sent.filter(({ isConfirmed }) => !isConfirmed);
  const muted = [...changed, ...unknown]
    .filter(({ entry }) => entry.parameter === PARAMETERS.outputMute && numberIn(live.get(entry)) === 0)
    .map(({ entry }) => entry.address + 1);
  const known = `Settings known to have changed: ${changed.length}; written and not read back: ${unknown.length}.`;
  const silence =
    muted.length > 0 ? ` To protect the speakers, these outputs are left muted: ${muted.join(", ")}.` : "";
  return new Failure(
    "uncertain",
    `The change stopped midway and could not be taken back. ${cause.message} ${known}${silence}`,
    {
      hint: "Once the device answers again, 'dspi get' shows its state. Repeat a file apply or a set to finish it, or take it back with 'dspi undo'; either lifts the mutes.",
      fields: { changed: names(changed), unknown: names(unknown), muted },
    },
  );
}

/** Every setting that a plan writes or changes, as it was before. */
export const touchedBy = (live: LiveState, { changes, stages }: Plan): Entry[] => [
  ...new Set([...changes, ...stages.flat()].map((entry) => live.get(entry))),
];

/** Gives the most tries that a write needed. Any failure but `uncertain` leaves the device as it was. */
export async function carryOut(live: LiveState, plan: Plan): Promise<number> {
  const { session } = live.device;
  const changedBefore = session.mayHaveChanged;
  const forward = new Writer(live);
  try {
    await forward.run(plan);
    return forward.attempts;
  } catch (error) {
    if (!session.mayHaveChanged) throw error;
    const cause = Failure.from(error);
    const now = live.afresh();
    const back = new Writer(now);
    try {
      await back.run(await planFor(now, touchedBy(live, plan)));
    } catch {
      // The way back may have muted or lowered more than the way there.
      for (const { entry } of back.sent.values()) live.remember(live.find(entry) ?? now.get(entry));
      throw uncertain(cause, live, [forward, back]);
    }
    session.mayHaveChanged = changedBefore;
    throw new Failure(cause.outcome, `${cause.message} The earlier state was restored and read back.`, {
      hint: cause.hint,
      fields: { ...cause.fields, restored: true },
    });
  }
}
