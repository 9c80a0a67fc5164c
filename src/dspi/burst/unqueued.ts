// The racy way: has the owner run each round with no queue, and works out who was wronged.
import type { RaceEvent, Racer } from "../device/diagnostics/race.ts";
import type { RunJob } from "../owner/jobs.ts";
import { range } from "../protocol/chips.ts";
import { Status, statusName } from "../protocol/commands/status.ts";
import { decodeReply } from "../protocol/frames.ts";
import { type BurstPlan, idOf, inTurn } from "./plan.ts";
import { describeRead, readAt } from "./reads.ts";
import { type BurstTotals, clock, type RequestResult } from "./tally.ts";

export interface RaceOptions {
  split: boolean;
  /** The slots to load in turn. With none, it reads. */
  slots: { slot: number; name: string }[];
  rightAnswer(turn: number): string | undefined;
}

/** A round in which something went wrong. */
export interface Collision {
  shots: RequestResult[];
  events: RaceEvent[];
  /** After loads: the slot that the device ended on, and the one that the last caller asked for. */
  ended?: { active: number; wanted: number } | undefined;
}

function judge(
  events: RaceEvent[],
  shots: RequestResult[],
  startedAt: number,
  isRight: (caller: number, hex: string, answers?: number) => boolean,
): void {
  for (const event of events) {
    const time = startedAt + event.at;
    for (const caller of event.kind === "reply" ? event.takenBy : [event.caller]) {
      const shot = shots[caller] as RequestResult;
      shot.start ||= time;
      shot.end = time;
      if (event.kind === "timeout") Object.assign(shot, { outcome: "timeout", message: "No reply came." });
      if (event.kind !== "reply") continue;
      const { status, payload } = decodeReply(Buffer.from(event.hex, "hex"));
      if (status !== Status.OK)
        Object.assign(shot, { outcome: "failed", message: `The reply was ${statusName(status)}.` });
      else shot.mismatched = !isRight(caller, payload.toString("hex"), event.answers);
    }
  }
}

/** Gives the first round that went wrong, if one did. */
export async function runUnqueued(
  run: RunJob,
  volley: BurstPlan,
  { split, slots, rightAnswer }: RaceOptions,
  tally: BurstTotals,
) {
  const { count, concurrency, rounds, signal } = volley;
  const loads = slots.length > 0;
  let collision: Collision | undefined;
  for (let next = 0; next < rounds * count && !signal.aborted; ) {
    const first = next;
    const racers = range(count - (first % count), first).map(
      (turn): Racer => ({
        id: idOf(volley, turn),
        ...(loads ? { index: inTurn(slots, turn).slot - 1 } : readAt(turn)),
      }),
    );
    const startedAt = clock();
    const { events, started, active } = await run("race", { racers, concurrency, split });
    next += started;
    const shots = range(started, first).map((turn): RequestResult => {
      const asked = loads ? inTurn(slots, turn).name : describeRead(turn);
      return { id: idOf(volley, turn), asked, start: 0, end: 0, outcome: "ok", mismatched: false };
    });
    // Every load gets the same OK, so only the order of the replies can tell whose it is.
    judge(events, shots, startedAt, (caller, hex, answers) =>
      loads ? answers === caller : hex === rightAnswer(first + caller),
    );
    for (const shot of shots) tally.add(shot);
    tally.busyMs += Math.max(...shots.map(({ end }) => end)) - startedAt;
    if (shots.some(({ outcome, mismatched }) => mismatched || outcome !== "ok")) {
      collision ??= {
        shots,
        events,
        ended: loads ? { active, wanted: inTurn(slots, next - 1).slot } : undefined,
      };
    }
  }
  return collision;
}
